"""Where everything is on the page."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

import panel as pn
from panel.util.parameters import edit_readonly
from panel_material_ui.template.base import Page

from gradiator_app import theme
from gradiator_app.frames import FrameLoop
from gradiator_app.keys import Keys
from gradiator_app.views.base import LiveView
from gradiator_app.views.compare import CompareView
from gradiator_app.views.controls import Controls
from gradiator_app.views.curves import Curves
from gradiator_app.views.gradients import GradientsView
from gradiator_app.views.header import Header
from gradiator_app.views.inside_batch import InsideBatchView
from gradiator_app.views.inspector import Inspector
from gradiator_app.views.network import NetworkView
from gradiator_app.views.notices import Notices
from gradiator_app.views.objectives import LatentsView, TeacherView
from gradiator_app.views.predictions import PredictionsView
from gradiator_app.views.sidebar import Sidebar
from gradiator_app.views.stage import Stage
from gradiator_app.views.tabs import Tabs
from gradiator_app.views.text import TextView
from gradiator_app.widgets import static
from gradiator_app.workbench import Workbench

# The tabs, in order. To add a view, add its class here.
TABS: list[type[LiveView]] = [NetworkView, InsideBatchView, GradientsView, PredictionsView, CompareView]
TABS += [TextView, LatentsView, TeacherView]  # each is only there for the runs that it is made for

GAP = {"gap": "8px"}
CURVES_PLACE = {"flex": "0 0 max(28vh, 180px)", "margin-bottom": "8px"}
TIMELINE_PLACE = CURVES_PLACE | {"flex": "0 0 2.2rem"}
HEADER_HEIGHT = "3.2rem"


def build(workbench: Workbench) -> tuple[Page, FrameLoop]:
    """The page, and the loop that keeps it up to date once it is attached to a document."""
    controls = Controls(workbench)
    tabs = Tabs(workbench, TABS)
    sidebar = Sidebar(workbench)
    sidebar.data.param.watch(lambda _: tabs.bring_up(PredictionsView).make_points(), "wants_points")
    frames = FrameLoop(workbench, lambda: [*tabs.visible(), *sidebar.visible()])
    keys = Keys(
        {
            " ": controls.play_or_pause,
            "ArrowRight": controls.step,
            "PageDown": controls.step,
            "ArrowLeft": controls.back,
            "PageUp": controls.back,
            "Escape": lambda: workbench.param.update({"inspection" if workbench.inspection else "filled": None}),
        },
        taken=lambda key: any(slot.view.on_key(key) for slot in tabs.visible()),
    )
    rows = [controls, Notices(workbench), Stage(workbench), _body(workbench, tabs, sidebar)]
    main = pn.Column(*rows, sizing_mode="stretch_both", styles=theme.SHRINK | GAP | {"padding": "8px 8px 0"})
    header = Header(workbench, show_compare=lambda: tabs.param.update(active=tabs.views.index(CompareView)))
    return _themed_page(workbench, header=[header, keys, frames.pulse], main=[main]), frames


def _body(workbench: Workbench, tabs: Tabs, settings: Sidebar) -> pn.Row:
    curves = Curves(workbench)
    sidebar = pn.Column(
        settings,
        sizing_mode="stretch_both",
        styles=theme.CARD | {"flex": "0 0 max(310px, 20vw)", "overflow": "hidden auto"},
    )
    lower = pn.Row(tabs, Inspector(workbench), sizing_mode="stretch_both", styles=theme.SHRINK | GAP)
    views = pn.Column(curves, lower, sizing_mode="stretch_both", styles=theme.SHRINK)

    def arrange(*_: object) -> None:
        everything = workbench.filled is None
        sidebar.visible, lower.visible = everything, workbench.shows(tabs)
        for chart in curves.charts:
            chart.layout.visible = workbench.shows(chart)
        # The timeline stays, whatever fills the window.
        place = TIMELINE_PLACE if lower.visible else {"flex": "1 1 0", "margin-bottom": "0"}
        curves.layout.styles = theme.CARD | (CURVES_PLACE if everything else place)

    workbench.param.watch(arrange, "filled")
    arrange()
    return pn.Row(sidebar, views, sizing_mode="stretch_both", styles=theme.SHRINK | GAP)


def _themed_page(workbench: Workbench, **areas: object) -> Page:
    page = Page(
        **areas,
        meta_title="Gradiator",
        favicon=Path(str(files("gradiator_app.static") / "icon.svg")),
        theme_config=theme.material(),
        raw_css=[static("page.css"), f":root {{ font-size: {theme.FONT_SIZE} }}"],
        busy_indicator=None,
        sx={
            "--gradiator-font-size": theme.FONT_SIZE,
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
