"""The row that plays, pauses and steps the run, and says where it is."""

from collections.abc import Collection

import panel as pn

from gradiator import Trainer
from gradiator_app.views.position import Position
from gradiator_app.widgets import Button, Slider, change
from gradiator_app.workbench import Workbench

SPEEDS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)  # batches a second
NO_LIMIT = "max"


class Controls(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._reset = Button(
            workbench.reset, label="Reset", icon="replay", hint="Start again from batch 0, with the same seed."
        )
        self._back = Button(self.back, label="Back", icon="skip_previous", hint="Go back one batch (← or Page Up).")
        self._play = Button(self._press_play, look="primary")
        self._step = Button(self.step, label="Step", icon="skip_next", hint="Train on one batch (→ or Page Down).")
        self._epoch = Button(
            lambda: workbench.command(Trainer.step_epoch),
            label="+Epoch",
            icon="fast_forward",
            hint="Train to the end of this epoch: one pass over all the training data.",
        )
        self._stop = Button(
            lambda: workbench.command(Trainer.stop),
            label="Stop",
            icon="stop",
            hint="End the run, and keep it to look at.",
        )
        self._speed = Slider(
            lambda speed: workbench.param.update(speed=None if speed == NO_LIMIT else float(speed)),
            label="Speed",
            hint="The most batches to train in a second while playing.",
            margin=(0, 0, 0, 14),
        )
        self.layout = Position(workbench).row_after(
            self._reset, self._back, self._play, self._step, self._epoch, self._stop, self._speed
        )
        workbench.param.watch(self._draw, ["position", "starting"])
        workbench.param.watch(self._draw_speed, "speed")
        self._draw()
        self._draw_speed()

    def __panel__(self) -> pn.Row:
        return self.layout

    def hide(self, labels: Collection[str]) -> None:
        """Take these controls off the page, and bring the others back."""
        self._play.visible = "Play" not in labels  # its own label changes
        for control in (self._reset, self._back, self._step, self._epoch, self._stop, self._speed):
            control.visible = control.label not in labels

    def play_or_pause(self) -> None:
        self.workbench.command(Trainer.pause if self.workbench.trainer.state == "running" else Trainer.play)

    def step(self) -> None:
        self.workbench.command(Trainer.step)

    def back(self) -> None:
        self.workbench.command(Trainer.back)

    def _press_play(self) -> None:
        """Do what the button says, even if the run has just paused by itself."""
        self.workbench.command(Trainer.pause if self._play.label == "Pause" else Trainer.play)

    def _draw(self, *_: object) -> None:
        status, starting = self.workbench.position, self.workbench.starting
        if status.state == "running":
            change(self._play, label="Pause", icon="pause", hint="Pause after this batch (Space).")
        else:
            change(self._play, label="Play", icon="play_arrow", hint="Train, batch after batch (Space).")
        for button in (self._play, self._step, self._epoch, self._stop):
            change(button, disabled=not starting and status.state in ("stopped", "finished", "failed"))
        change(self._back, disabled=status.batch == 0 and status.state != "running")

    def _draw_speed(self, *_: object) -> None:
        speed = self.workbench.speed
        limits = sorted({*SPEEDS, speed} if speed else SPEEDS)  # an experiment may ask for any speed
        self._speed.param.update(
            options=[*([f"{each:g}", f"{each:g}/s"] for each in limits), [NO_LIMIT, NO_LIMIT]],
            value=f"{speed:g}" if speed else NO_LIMIT,
        )
