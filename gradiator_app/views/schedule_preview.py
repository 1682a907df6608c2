"""The learning rate over the whole run, as the sidebar's settings would have it."""

from typing import Any, ClassVar

import numpy as np
import param

from gradiator.optim.schedules import Constant
from gradiator_app import tuning
from gradiator_app.components import script, styles
from gradiator_app.draft import Draft
from gradiator_app.widgets import Control

POINTS = 150


class SchedulePreview(Control):
    before = param.List(doc="Heights from 0 to 1: the rate as the run has it.")
    after = param.List(doc="The same with the changes.")
    now = param.Number(doc="The present batch, as a share of the width.")
    caption = param.String()

    _esm = script("sparkline")
    _stylesheets: ClassVar[list[Any]] = styles("forms")

    def __init__(self, draft: Draft, **params: Any) -> None:
        hint = "The schedule counts from batch 0, wherever it is applied. The dashed line is the one in force."
        super().__init__(hint=hint, **params)
        self._draft, self._end = draft, 0
        draft.workbench.param.watch(self._move, "status")

    def draw(self) -> None:
        draft, settings = self._draft, self._draft.workbench.status.run.settings
        values, end = draft.values(), draft.horizon()
        schedule = tuning.schedule_of(values, end)
        self.visible = schedule not in (None, Constant())
        if schedule is None:
            return
        batches = np.linspace(0, end - 1, POINTS).round().astype(int).tolist()
        after = [values["optimizer.lr"] * schedule(batch) for batch in batches]
        in_force = settings.schedule or Constant()
        is_shown = draft.is_edit and isinstance(in_force, Constant)
        before = [settings.lr * in_force(batch) for batch in batches] if is_shown else []
        top, self._end = max(*after, *before) or 1, end * draft.is_edit
        self.param.update(
            before=[round(rate / top, 3) for rate in before],
            after=[round(rate / top, 3) for rate in after],
            caption=f"Rate {max(after):.3g} at most, {after[-1]:.3g} at batch {end:,}",
        )
        self._move()

    def _move(self, *_: object) -> None:
        self.now = round(min(self._draft.workbench.status.batch / self._end, 1), 2) if self._end else 0
