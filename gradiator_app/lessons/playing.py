"""What a lesson's stages do to runs. The page's buttons go through here, and so can a script."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from gradiator import Diverged, Run
from gradiator.training.spec import ExperimentError
from gradiator_app.lessons.lesson import Lesson, Stage, blaming


def play(lesson: Lesson, device: str = "auto") -> Iterator[Run]:
    """Press each stage's button in turn, and yield the run as that stage leaves it."""
    made: dict[int, Run] = {}
    for index, stage in enumerate(lesson.stages):
        run = made[lesson.maker_of(index)] = run_for(lesson, index, made, device)
        carry_out(stage, run)
        yield run


def run_for(lesson: Lesson, index: int, made: Mapping[int, Run], device: str = "auto") -> Run:
    """The run that a stage works on: a new one, or one of those `made` so far, by the stage that made it.

    Those runs are left as they are. Whatever a skipped stage would have done is done here, so any can come first.
    """
    maker, starter = lesson.maker_of(index), lesson.starter_of(index)
    if maker != index and maker in made:
        return made[maker]
    if maker == starter:
        run = lesson.experiment_of(index).start(device)
        run.record_validation()
    else:
        parent = made[starter].fork() if starter in made else run_for(lesson, starter, {}, device)
        _catch_up(lesson, starter, maker, parent)
        run = _forked(parent, lesson.stages[maker])
        run.name = lesson.stages[maker].run or run.name
    _catch_up(lesson, maker, index, run)
    return run


def set_breakpoint(stage: Stage, run: Run) -> None:
    """It takes the place of the run's others, so that the stage stops only where its text says."""
    if stage.stop_when or stage.train_to:
        run.breakpoints = []
    if stage.stop_when:
        run.break_when(**stage.stop_when)


def carry_out(stage: Stage, run: Run) -> None:
    if stage.rewind is not None:
        go_to(run, stage.rewind)
    set_breakpoint(stage, run)
    if stage.train_to:
        _train_to(run, stage.train_to)
        run.record_validation()


def is_over(stage: Stage, run: Run) -> bool:
    """Whether the run has already trained as far as the stage takes it."""
    has_stopped = stage.stop_when is not None and any(
        each.watch == stage.stop_when["watch"] and not each.is_live(run.batch) for each in run.breakpoints
    )
    return stage.train_to is not None and (has_stopped or run.batch >= stage.train_to)


def go_to(run: Run, batch: int) -> None:
    run.seek(min(batch, run.tip))
    _train_to(run, batch)


def rehearse(lesson: Lesson) -> Lesson:
    """Try each experiment, fork and breakpoint on an untrained run, so that a fault shows before the class."""
    run = None
    for index, stage in enumerate(lesson.stages):
        where = f"stage {index + 1}: "
        if lesson.starter_of(index) == index:
            experiment = lesson.experiment_of(index)
            with blaming(f"{where}experiment" if stage.experiment else "experiment"):
                if problem := experiment.problem():
                    raise ExperimentError(problem)
                run = None if experiment.prerequisite() else experiment.start("numpy")  # that would mean training
        if run and stage.fork:
            with blaming(f"{where}fork"):
                run.fork(**stage.fork)
        if run and stage.stop_when:
            with blaming(f"{where}stop_when"):
                run.break_when(**stage.stop_when)
    return lesson


def _catch_up(lesson: Lesson, maker: int, index: int, run: Run) -> None:
    """Do to one stage's run what the stages before `index` do to it."""
    for at in range(maker, index):
        stage = lesson.stages[at]
        if lesson.maker_of(at) == maker and not is_over(stage, run):
            carry_out(stage, run)


def _forked(parent: Run, stage: Stage) -> Run:
    parent.breakpoints = []
    if stage.rewind is not None:
        go_to(parent, stage.rewind)
    return parent.fork(**stage.fork or {})


def _train_to(run: Run, batch: int) -> None:
    with contextlib.suppress(Diverged):  # which may be the very thing that the stage is to show
        run.step(max(batch - run.batch, 0))
