"""What happens when a browser asks for the dashboard."""

from __future__ import annotations

import jinja2
import panel as pn
from panel.viewable import Viewable

from gradiator import Experiment
from gradiator_app import access, page, theme
from gradiator_app.widgets import static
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
        # In the HTML itself, since Bokeh denies such a visitor the websocket that a pane would arrive by.
        document.template = jinja2.Template(static("refusal.html"), autoescape=True)
        document.template_variables["reason"] = reason
        return pn.Spacer()
    document.theme = theme.PLOTS
    dashboard, frames = page.build(first_workbench())
    frames.attach(document)
    return dashboard
