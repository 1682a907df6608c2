"""Where the run is, how fast it goes, and whether it is training."""

import panel as pn

from gradiator_app.widgets import Text, change
from gradiator_app.workbench import Workbench

# For each state of the trainer: its look, and what it means.
STATES = {
    "ready": ("muted", "Nothing is trained yet. Press Play or Step."),
    "running": ("good", "The network is training."),
    "paused": ("validation", "The run waits between two batches."),
    "stopped": ("muted", "The run was ended early. It can be extended."),
    "finished": ("accent", "The run reached its end. It can be extended."),
    "failed": ("bad", "An error ended the run. Reset starts it again."),
}


class Position:
    def __init__(self, workbench: Workbench) -> None:
        self.workbench = workbench
        self._batch = Text(look="large", hint="How many epochs and batches are done, in all.")
        self._rate = Text(look="muted", hint="Batches trained in a second, over the last two seconds.")
        self._state = Text(role="status", margin=(0, 0, 0, 6))
        workbench.param.watch(self._draw, ["position", "starting", "compiling"])
        self._draw()

    def row_after(self, *controls: object) -> pn.Row:
        return pn.Row(
            *controls,
            pn.HSpacer(),
            *(self._batch, self._rate, self._state),
            sizing_mode="stretch_width",
            styles={"gap": "6px", "flex-wrap": "wrap"},
        )

    def _draw(self, *_: object) -> None:
        status, starting = self.workbench.position, self.workbench.starting
        self._batch.text = f"Epoch {status.epoch} · Batch {status.batch}"
        change(self._rate, text=f"· {status.rate:,.{1 if status.rate < 10 else 0}f} batches/s" if status.rate else "")
        state: str = "starting" if starting else status.state
        look, hint = STATES.get(state, ("muted", "The new run is being prepared."))
        if self.workbench.compiling and not starting:
            state, look, hint = "compiling…", "muted", "A step or a view is being turned into a program, once."
        change(self._state, text=state.capitalize(), look=f"badge state {look}", hint=hint)
