"""`show`: the dashboard for a run that was built in Python. Panel is imported only when it is called."""

import contextlib
import importlib
import sys
import time
import webbrowser
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gradiator import Run
    from gradiator_app.runs.desk import Desk

FRAME_HEIGHT = 768


@dataclass(frozen=True, repr=False)
class Dashboard:
    url: str
    _desk: Desk

    @property
    def run(self) -> Run:
        """The page's current run, which is another one after a fork or a reset."""
        return self._desk.trainer.run

    def __repr__(self) -> str:
        return f"Gradiator is at {self.url}"


def show(run: Run, *, port: int | None = None, open_browser: bool = True, wait: bool | None = None) -> Dashboard:
    """Serve the dashboard for this run, to this computer alone.

    A script opens a browser and waits for Ctrl-C. A notebook shows the page below the cell and goes on, and so
    does a script with `wait=False`. Showing a run again brings its page up to date with what Python did to it.
    """
    from gradiator import Run

    if not isinstance(run, Run):
        raise TypeError(f"show needs a Run, not a {type(run).__name__}. Make one with gr.Run(model, data, optimizer).")
    from gradiator_app import server
    from gradiator_app.runs.registry import registry

    address, desk = f"http://localhost:{server.in_background(port)}/", registry.desk_for(run)
    dashboard, in_notebook = Dashboard(f"{address}?run={desk.secret}", desk), _in_notebook()
    if in_notebook:
        _display(dashboard)
    else:
        print(f"{dashboard}{'' if wait is False else ' (Ctrl-C stops it)'}", flush=True)
        if open_browser:
            webbrowser.open(dashboard.url)
    if not in_notebook if wait is None else wait:
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
        desk.close()
        desk.trainer.wait()  # so that the script goes on with the model as the page left it
    return dashboard


def _in_notebook() -> bool:
    """IPython in a terminal has no kernel."""
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _display(dashboard: Dashboard) -> None:
    page = (
        f'<iframe src="{dashboard.url}" title="Gradiator" allow="clipboard-write" '
        f'style="width: 100%; min-width: 1100px; height: {FRAME_HEIGHT}px; border: 0"></iframe>'
        f'<p>In a tab of its own: <a href="{dashboard.url}" target="_blank">{dashboard.url}</a></p>'
    )
    importlib.import_module("IPython.display").display({"text/html": page, "text/plain": repr(dashboard)}, raw=True)
