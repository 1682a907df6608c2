"""What happens when a browser asks for the dashboard."""

from __future__ import annotations

import panel as pn
from panel.viewable import Viewable

from gradiator import Experiment
from gradiator_app import access, page
from gradiator_app.workbench import Workbench, trainer_for


def first_workbench() -> Workbench:
    return Workbench(trainer_for(Experiment.load()))


def open_page() -> Viewable:
    """A new tab's dashboard, or the reason why it cannot have one."""
    document = pn.state.curdoc
    if document is None or document.session_context is None:
        raise RuntimeError("The dashboard needs a server. Start it with `gradiator`.")
    request = document.session_context.request  # type: ignore[attr-defined]
    if reason := access.refusal(request.remote_ip, request.host):
        return pn.pane.Str(reason, styles={"font-size": "18px"}, margin=40)
    dashboard, frames = page.build(first_workbench())
    frames.attach(document)
    return dashboard
