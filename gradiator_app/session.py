"""What happens when a browser asks for the dashboard."""

from __future__ import annotations

import jinja2
import panel as pn
from panel.viewable import Viewable

from gradiator import Experiment
from gradiator.training.files.archive import FileError
from gradiator.training.files.autosave import recent_runs
from gradiator_app import access, links, page, theme
from gradiator_app.lessons import classroom
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.runs.desk import Desk
from gradiator_app.runs.listed import ListedRun
from gradiator_app.runs.registry import PAUSE_AFTER_SECONDS, registry
from gradiator_app.widgets import static
from gradiator_app.workbench import Workbench, trainer_for

PAUSED = (
    f"The run paused after {PAUSE_AFTER_SECONDS} seconds with nobody watching. "
    "To let it go on next time, tick “Keep training when I leave” under Compare."
)


def first_workbench() -> Workbench:
    return Workbench(trainer_for(Experiment.load()))


def workbench_at(secret: str, link: str) -> Workbench:
    """The runs that an address leads to, or the experiment in it, or else a fresh start and the reason."""
    news = {}
    try:
        if found := registry.find(secret) if secret else None:
            desk, problems = found
            paused, desk.paused_unwatched = desk.paused_unwatched, False
            return Workbench(desk, problem="\n".join(problems), note=PAUSED if paused else "")
    except FileError as error:
        news["problem"] = str(error)
    workbench = None
    if link:
        try:
            workbench = Workbench(Desk(ListedRun.opening(links.from_link(link))))
        except ValueError as error:
            news["problem"] = f"The link could not be opened, so this is the usual first experiment. {error}"
    workbench = workbench or first_workbench()
    if secret and not news:
        news["note"] = "Nothing is saved under that address, so this is a new run. Open lists the recent ones."
    elif not link:
        workbench.offer = next((each for each in recent_runs(1) if each.path not in registry.holders()), None)
    workbench.param.update(**news)
    registry.keep(workbench.desk)
    return workbench


def workbench_for(lesson: Lesson) -> Workbench:
    desk = Desk(classroom.first_run(lesson))
    desk.progress = classroom.opening(lesson)
    registry.keep(desk)
    return Workbench(desk)


def open_page(lesson: Lesson | None = None) -> Viewable:
    """A new tab's dashboard, or the reason why it cannot have one. A plain address opens on the lesson, if any."""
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
    secret, link = _argument("run"), _argument("experiment")
    lesson = None if secret or link else classroom.shipped().get(_argument("lesson"), lesson)
    dashboard, frames = page.build(workbench_for(lesson) if lesson else workbench_at(secret, link))
    frames.attach(document)
    return dashboard


def _argument(name: str) -> str:
    values: list[bytes] = pn.state.session_args.get(name, [b""])
    return values[0].decode(errors="replace")
