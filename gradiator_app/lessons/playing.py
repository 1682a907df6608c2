"""What a lesson's stages do to runs. The page's buttons go through here, and so can a script."""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping

from gradiator import Diverged, Experiment, Run
from gradiator.training.spec import ExperimentError
from gradiator_app.lessons.lesson import Lesson, Stage, blaming

REHEARSAL_SECONDS = 10.0


def play(lesson: Lesson, device: str = "auto") -> Iterator[Run]:
    """Press each stage's button in turn, and yield the run as that stage leaves it."""
    made: dict[int, Run] = {}
    for index, stage in enumerate(lesson.stages):
        run = made[lesson.maker_of(index)] = run_for(lesson, index, made, device)
        carry_out(stage, run)
        yield run


def run_for(
    lesson: Lesson, index: int, made: Mapping[int, Run], device: str = "auto", deadline: float = math.inf
) -> Run:
    """The run that a stage works on: a new one, or one of those `made` so far, by the stage that made it.

    Those runs are left as they are. Whatever a skipped stage would have done is done here, so any can come first.
    It gives up at the `deadline`, by time.perf_counter, since a lesson may ask for any amount of training.
    """
    maker, starter = lesson.maker_of(index), lesson.starter_of(index)
    if maker != index and maker in made:
        return made[maker]
    if maker == starter:
        run = _started(lesson.experiment_of(index), device, deadline)
        run.record_validation()
    else:
        parent = made[starter].fork() if starter in made else run_for(lesson, starter, {}, device, deadline)
        _catch_up(lesson, starter, maker, parent, deadline)
        run = _forked(parent, lesson.stages[maker], deadline)
        run.name = lesson.stages[maker].run or run.name
    _catch_up(lesson, maker, index, run, deadline)
    return run


def set_breakpoint(stage: Stage, run: Run) -> None:
    """It takes the place of the run's others, so that the stage stops only where its text says."""
    if stage.stop_when or stage.train_to:
        run.breakpoints = []
    if stage.stop_when:
        with blaming(f"{stage.title}: stop_when"):
            run.break_when(**stage.stop_when)


def carry_out(stage: Stage, run: Run, deadline: float = math.inf) -> None:
    if stage.rewind is not None:
        go_to(run, stage.rewind, deadline)
    set_breakpoint(stage, run)
    if stage.train_to:
        _train_to(run, stage.train_to, deadline)
        run.record_validation()


def is_over(stage: Stage, run: Run) -> bool:
    """Whether the run has already trained as far as the stage takes it."""
    has_stopped = stage.stop_when is not None and any(
        each.watch == stage.stop_when["watch"] and not each.is_live(run.batch) for each in run.breakpoints
    )
    return stage.train_to is not None and (has_stopped or run.batch >= stage.train_to)


def go_to(run: Run, batch: int, deadline: float) -> None:
    if run.seek_for(min(batch, run.tip), deadline - time.perf_counter()):
        raise _too_slow(run, batch)
    _train_to(run, batch, deadline)


def rehearse(lesson: Lesson) -> Lesson:
    """Try each experiment, fork and breakpoint on an untrained run, so that a fault shows before the class.

    The stages that it has no time left for are checked when they are pressed.
    """
    run, deadline = None, time.perf_counter() + REHEARSAL_SECONDS
    for index, stage in enumerate(lesson.stages):
        where = f"stage {index + 1}: "
        if time.perf_counter() > deadline:
            break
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


def check_downloaded(lesson: Lesson) -> None:
    for index in sorted({*map(lesson.starter_of, range(len(lesson.stages)))}):
        lesson.experiment_of(index).check_downloaded()


def _started(experiment: Experiment, device: str, deadline: float) -> Run:
    base = None
    if (first := experiment.prerequisite()) and not experiment.problem():
        base = first.start(device)
        base.validate_every = 0
        _train_to(base, first.total_batches(), deadline)
    return experiment.start(device, base)


def _catch_up(lesson: Lesson, maker: int, index: int, run: Run, deadline: float) -> None:
    """Do to one stage's run what the stages before `index` do to it."""
    for at in range(maker, index):
        stage = lesson.stages[at]
        if lesson.maker_of(at) == maker and not is_over(stage, run):
            carry_out(stage, run, deadline)


def _forked(parent: Run, stage: Stage, deadline: float) -> Run:
    parent.breakpoints = []
    if stage.rewind is not None:
        go_to(parent, stage.rewind, deadline)
    with blaming(f"{stage.title}: fork"):
        return parent.fork(**stage.fork or {})


def _train_to(run: Run, batch: int, deadline: float) -> None:
    try:
        with contextlib.suppress(Diverged), run.lock:  # diverging may be the very thing that the stage is to show
            run.advance(max(batch - run.batch, 0), deadline - time.perf_counter())
            if run.batch < batch and not run.stop_reason:
                raise _too_slow(run, batch)
    finally:
        run.update_model()


def _too_slow(run: Run, batch: int) -> ExperimentError:
    return ExperimentError(
        f"This stage needs {run.name} at batch {batch:,}, which takes too long to reach unwatched. "
        "Press the earlier stages first, or make the lesson train for less."
    )
