"""The device's badge, which opens a profile of one step in the inspector."""

from gradiator.backends.sizes import in_words
from gradiator.training.profile import Profile
from gradiator.training.turns import in_turns
from gradiator_app.widgets import Button
from gradiator_app.workbench import Workbench

MEMORY = {"state": "Weights and optimizer", "data": "Data", "step": "Working memory"}
SECONDS = 0.75
NOTE = (
    "Timed on a copy of the run, so a busy computer can blur the split. "
    "A dispatch is one kernel on a GPU, or one call to NumPy."
)


def device_badge(workbench: Workbench) -> Button:
    def show(profile: Profile) -> None:
        times = {"Forward": profile.forward, "Backward": profile.backward, "Update": profile.update}
        times["Whole step"] = sum(times.values())
        rows = {name: f"{1000 * seconds:.3g} ms" for name, seconds in times.items()}
        rows["Dispatches"] = f"{profile.dispatches:,}"
        rows |= {MEMORY[name]: in_words(size) for name, size in profile.memory.items()}
        workbench.filled = None  # a chart that fills the window would hide the inspector
        workbench.inspect("Profile of a step", rows, NOTE)

    return Button(
        lambda: workbench.when_done(in_turns(workbench.trainer.ask, lambda run: run.profiling(SECONDS)), show),
        icon="speed",
        look="quiet badge device",
    )
