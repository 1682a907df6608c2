"""Saving a chart or a view as a picture for a slide. The browser makes the file from what it shows."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

from gradiator_app.components import script, styles
from gradiator_app.widgets import Control
from gradiator_app.workbench import Workbench

# The CSS class of the layout that holds a `Download`. If a child of that layout has it too, that child alone is saved.
DOWNLOADABLE = "downloadable"


class Download(Control):
    """A button that offers PNG and SVG. `title` names what is shown at the moment.

    A chart `with_runs` draws the other runs too, so its file needs a legend of them.
    """

    _esm = script("saving", "as_shapes", "download")
    _stylesheets: ClassVar[list[Any]] = styles("download")

    def __init__(self, workbench: Workbench, what: str, title: Callable[[], str], with_runs: bool = False) -> None:
        super().__init__(hint=f"Download {what}")
        self._workbench, self._title, self._with_runs = workbench, title, with_runs

    def receive(self, data: Any) -> None:
        if isinstance(data, dict):
            self._workbench.report(f"The picture could not be saved. {data.get('failure')}")
        elif data in ("png", "svg"):
            status, title = self._workbench.status, self._title()
            name = "-".join(re.findall(r"\w+", f"{status.run.name[:60]} {title} batch {status.batch}".lower()))
            caption = f"{status.run.name} · epoch {status.epoch:,}, batch {status.batch:,}"
            others = [[each.name, each.colour] for each in self._workbench.overlays if self._with_runs]
            runs = [[status.run.name, self._workbench.colour], *others] if others else []
            self._send_msg({"format": data, "file": f"{name}.{data}", "title": title, "caption": caption, "runs": runs})
