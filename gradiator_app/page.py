"""Where everything is on the page."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

import panel as pn
from panel.util.parameters import edit_readonly
from panel_material_ui.template.base import Page

from gradiator_app import presenter, theme
from gradiator_app.frames import FrameLoop
from gradiator_app.keys import Keys
from gradiator_app.layout import GAP, Body
from gradiator_app.lessons.classroom import Classroom
from gradiator_app.views.base import LiveView
from gradiator_app.views.compare import CompareView
from gradiator_app.views.controls import Controls
from gradiator_app.views.gradients import GradientsView
from gradiator_app.views.header import Header
from gradiator_app.views.inside_batch import InsideBatchView
from gradiator_app.views.network import NetworkView
from gradiator_app.views.notices import Notices
from gradiator_app.views.objectives import LatentsView, TeacherView
from gradiator_app.views.predictions import PredictionsView
from gradiator_app.views.sidebar import Sidebar
from gradiator_app.views.stage import Stage
from gradiator_app.views.sweep import SweepView
from gradiator_app.views.tabs import Tabs
from gradiator_app.views.text import TextView
from gradiator_app.widgets import static
from gradiator_app.workbench import Workbench

# The tabs, in order. To add a view, add its class here.
TABS: list[type[LiveView]] = [NetworkView, InsideBatchView, GradientsView, PredictionsView, CompareView, SweepView]
TABS += [TextView, LatentsView, TeacherView]  # each is only there for the runs that it is made for

FONT_SIZE = f"var({presenter.SIZE_VARIABLE}, {theme.FONT_SIZE})"
HEADER_HEIGHT = "3.2rem"


def build(workbench: Workbench) -> tuple[Page, FrameLoop]:
    """The page, and the loop that keeps it up to date once it is attached to a document."""
    controls = Controls(workbench)
    tabs = Tabs(workbench, TABS)
    sidebar = Sidebar(workbench)
    sidebar.data.param.watch(lambda _: tabs.bring_up(PredictionsView).make_points(), "wants_points")
    classroom = Classroom(workbench)
    body = Body(classroom, controls, tabs, sidebar)
    frames = FrameLoop(workbench, lambda: [*tabs.visible(), *(sidebar.visible() if body.sidebar.visible else [])])
    keys = Keys(
        {
            " ": controls.play_or_pause,
            "ArrowRight": controls.step,
            "PageDown": controls.step,
            "ArrowLeft": controls.back,
            "PageUp": controls.back,
            "Escape": lambda: _back_out(classroom),
            "p": lambda: presenter.toggle(classroom),
            "P": lambda: presenter.toggle(classroom),
            "[": lambda: classroom.go(classroom.index - 1),
            "]": lambda: classroom.go(classroom.index + 1),
        },
        taken=lambda key: any(slot.view.on_key(key) for slot in tabs.visible()),
    )
    notices = Notices(workbench)
    # The strip says how a stage ended, and large type leaves no room to say it twice.
    body.strip.param.watch(lambda change: notices.show_summary(not change.new), "visible")
    rows = [controls, notices, Stage(workbench), body.strip, body.layout]
    main = pn.Column(*rows, sizing_mode="stretch_both", styles=theme.SHRINK | GAP | {"padding": "8px 8px 0"})
    header = Header(classroom, show_compare=lambda: tabs.param.update(active=tabs.views.index(CompareView)))
    return _themed_page(workbench, header=[header, keys, frames.pulse], main=[main]), frames


def _back_out(classroom: Classroom) -> None:
    """Close the inspector, or else leave the filled window, or else presenter mode."""
    workbench = classroom.workbench
    if workbench.inspection or workbench.filled is not None:
        workbench.param.update({"inspection" if workbench.inspection else "filled": None})
    else:
        classroom.presenting = False


def _themed_page(workbench: Workbench, **areas: object) -> Page:
    page = Page(
        **areas,
        meta_title="Gradiator",
        favicon=Path(str(files("gradiator_app.static") / "icon.svg")),
        theme_config=theme.material(),
        raw_css=[static("page.css"), f":root {{ font-size: {FONT_SIZE} }}"],
        busy_indicator=None,
        sx={
            "--gradiator-font-size": FONT_SIZE,
            "& .MuiToolbar-root": {"minHeight": HEADER_HEIGHT, "height": HEADER_HEIGHT, "px": 1},
            "& .MuiToolbar-root > .MuiBox-root": {"minWidth": 0},
            "& .header.MuiAppBar-root": {
                "background": "var(--mui-palette-background-paper)",
                "color": "text.secondary",
                "boxShadow": "0 1px var(--mui-palette-divider)",
            },
            "& .main": {"bgcolor": "background.default"},
        },
    )
    with edit_readonly(page):
        page.busy = False  # its link to the process-wide busy flag would keep every page alive
    workbench.dark = page.dark_theme
    page.param.watch(lambda change: workbench.param.update(dark=change.new), "dark_theme")
    return page
