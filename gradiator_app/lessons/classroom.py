"""`Classroom`: the lesson that a tab is on, and what its buttons do. Progress is kept on the desk, so it lasts."""

import functools
import time
from typing import Any

import param

from gradiator import Experiment, Run, Trainer
from gradiator.training.spec import ExperimentError
from gradiator_app.lessons import SHIPPED, playing
from gradiator_app.lessons.answers import ANSWERS, LONGEST_ANSWER, tag_of
from gradiator_app.lessons.lesson import Lesson, Stage, blaming, is_lesson
from gradiator_app.runs.listed import ListedRun
from gradiator_app.workbench import Workbench

MADE_BY = "made by"  # the tag that holds the lesson and the stage that made a run
# Others wait while a stage catches up on what it needs: to start their runs, and during a rewind even to train.
CATCH_UP_SECONDS, REWIND_SECONDS = 60.0, 5.0


@functools.cache
def shipped() -> dict[str, Lesson]:
    return {name: Lesson.load(name) for name in SHIPPED}


def first_run(lesson: Lesson) -> ListedRun:
    return _listed(lesson, 0, _run_for(lesson, 0, {}))


def read_toml(name: str, content: bytes) -> Lesson | Experiment:
    """A file from a browser, checked as far as it can be without training."""
    with blaming(name):
        if is_lesson(content):
            lesson = Lesson.read(content)
            playing.check_downloaded(lesson)
            return playing.rehearse(lesson)
    experiment = Experiment.read(content, name)
    with blaming(name):
        experiment.check_downloaded()
        if problem := experiment.problem():
            raise ExperimentError(problem)
    return experiment


def opening(lesson: Lesson) -> dict[str, Any]:
    """The progress of someone who has just opened a lesson."""
    return {"source": lesson.source, "stage": 0, "pressed": []}


class Classroom(param.Parameterized):
    lesson: param.Parameter[Lesson | None] = param.Parameter()
    presenting = param.Boolean(doc="Presenter mode, which needs no lesson.")
    shows_settings = param.Boolean(doc="Whether the sidebar has its place back from the lesson.")
    scene: param.Parameter[Stage | None] = param.Parameter(doc="The stage whose views the page is to show.")
    changed = param.Event(doc="The lesson's panel draws itself again on this.")

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.desk = workbench, workbench.desk
        self.busy_with: int | None = None  # the stage whose run is being prepared or trained
        self._training: Trainer | None = None  # that run's, once it has its orders
        if source := self.desk.progress.get("source"):
            try:
                self.lesson = Lesson.read(source.encode())
                shown = [at for at in self._pressed if at <= self.index]
                self.scene = self.lesson.stages[shown[-1]] if shown else None
            except ExperimentError as error:
                workbench.report(f"The lesson could not be opened again. {error}")
        workbench.param.watch(self._stamp, "trainer")
        workbench.param.watch(self._notice_the_end, "status")
        self._stamp()

    @property
    def index(self) -> int:
        return int(self.desk.progress.get("stage", 0))

    @property
    def is_done(self) -> bool:
        """Whether this stage's button has done its work."""
        return self.index in self._pressed and self.busy_with != self.index

    @property
    def typed(self) -> dict[str, str]:
        """This lesson's answers, by their questions."""
        return dict(self._all_answers.get(self.lesson.title, {})) if self.lesson else {}

    def begin(self, lesson: Lesson) -> None:
        self._keep(**opening(lesson))
        self.busy_with, self.workbench.offer = None, None
        self.desk.show(self.desk.runs, False)
        self.workbench.switch(lambda: first_run(lesson))
        self.param.update(lesson=lesson, shows_settings=False, scene=None, changed=True)

    def open_file(self, name: str, content: bytes) -> None:
        """A lesson begins, and an experiment starts a new run."""

        def take_up(opened: Lesson | Experiment) -> None:
            if isinstance(opened, Lesson):
                return self.begin(opened)
            self.leave()
            return self.workbench.start(opened)

        self.workbench.when_done(self.desk.reader.submit(lambda: read_toml(name, content)), take_up)

    def leave(self) -> None:
        """The runs and the answers stay."""
        if self.lesson:
            self._keep(source="")
            self.param.update(lesson=None, scene=None, changed=True)

    def go(self, index: int) -> None:
        if self.lesson and 0 <= index < len(self.lesson.stages):
            self._keep(stage=index)
            self.param.update(shows_settings=False, changed=True)

    def answer(self, question: str, text: str) -> None:
        if self.lesson and any(question == stage.question for stage in self.lesson.stages):
            typed = self.typed | {question: text[:LONGEST_ANSWER]}
            self._keep(answers=self._all_answers | {self.lesson.title: typed})
            self._stamp()
            if self.desk.current.autosave_path:
                self.workbench.trainer.save()

    def press(self) -> None:
        """Do what the stage's button says."""
        lesson, index = self.lesson, self.index
        if lesson is None:
            return
        stage, made = lesson.stages[index], self._made(lesson)
        if stage.moves_the_run or stage.stop_when:

            def prepare() -> ListedRun:
                runs = {at: listed.resumed() for at, listed in made.items()}
                run = _run_for(lesson, index, runs)
                known = next((listed for listed in made.values() if listed.source is run), None)
                return known.ready() if known else _listed(lesson, index, run)

            self.workbench.switch(prepare)
            self.workbench.command(functools.partial(self._give_orders, lesson, index))
            self.busy_with, self._training = index, None
        self._keep(pressed=sorted({*self._pressed, index}))
        self.scene = None  # so that a second press brings the views back too
        self.param.update(scene=stage, changed=True)

    def _give_orders(self, lesson: Lesson, index: int, trainer: Trainer) -> None:
        """As `playing.carry_out`, but at a speed that can be watched."""
        stage, run = lesson.stages[index], trainer.run
        if run.tags.get(MADE_BY) != [lesson.title, lesson.maker_of(index)]:
            return  # another run was started before this one was ready
        if stage.alone:
            self.desk.show([each for each in self.desk.runs if each is not self.desk.current], False)

        def set_off(run: Run) -> None:
            if stage.rewind is not None or playing.is_over(stage, run):  # a second press plays it again
                playing.go_to(run, stage.rewind or 0, time.perf_counter() + REWIND_SECONDS)
            playing.set_breakpoint(stage, run)

        trainer.pause()
        ready = trainer.ask(set_off)
        trainer.set_end(**{"batches": stage.train_to} if stage.train_to else lesson.experiment_of(index).end())
        if stage.train_to:
            trainer.play()
        self.workbench.when_done(ready, lambda _: None)
        self.workbench.when_done(trainer.ask(lambda _: trainer), self._await)

    def _await(self, trainer: Trainer) -> None:
        self._training = trainer
        self._notice_the_end()

    def _notice_the_end(self, *_: object) -> None:
        if self.lesson is None or self.busy_with is None or self._training is None:
            return
        status, end = self._training.status, self.lesson.stages[self.busy_with].train_to or 0
        if status.state != "running" and (status.batch >= end or status.message):  # not for a pause by hand
            self.busy_with = None
            self.param.trigger("changed")

    def _made(self, lesson: Lesson) -> dict[int, ListedRun]:
        """The latest of this person's runs from each stage."""
        own = [listed for listed in self.desk.runs if not listed.opened_as]
        stages = range(len(lesson.stages))
        return {at: each for each in own for at in stages if each.source.tags.get(MADE_BY) == [lesson.title, at]}

    def _stamp(self, *_: object) -> None:
        """Put the answers in the runs of this lesson, but never in one that someone else handed in."""
        if self.lesson:
            tag = tag_of(self.lesson, self.typed)
            for listed in self.desk.runs:
                old = listed.source.tags.get(ANSWERS)
                belongs = old.get("lesson") == tag["lesson"] if isinstance(old, dict) else listed is self.desk.current
                if belongs and not listed.opened_as:
                    listed.source.tags = {**listed.source.tags, ANSWERS: tag}

    @property
    def _pressed(self) -> list[int]:
        return list(self.desk.progress.get("pressed", []))

    @property
    def _all_answers(self) -> dict[str, dict[str, str]]:
        return dict(self.desk.progress.get("answers", {}))

    def _keep(self, **progress: Any) -> None:
        self.desk.progress = self.desk.progress | progress  # a new one, by which the registry sees a change


def _run_for(lesson: Lesson, index: int, made: dict[int, Run]) -> Run:
    return playing.run_for(lesson, index, made, deadline=time.perf_counter() + CATCH_UP_SECONDS)


def _listed(lesson: Lesson, index: int, run: Run) -> ListedRun:
    run.tags = {**run.tags, MADE_BY: [lesson.title, lesson.maker_of(index)], ANSWERS: tag_of(lesson, {})}
    return ListedRun(run, lesson.experiment_of(index).trainer(run, autosave=True))
