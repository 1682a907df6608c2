"""Where everything is on the page."""

from __future__ import annotations

from collections.abc import Callable

import panel as pn
import panel_material_ui as pmui
from panel.util import edit_readonly
from panel.viewable import Viewer

from gradiator_app import theme
from gradiator_app.frames import FrameLoop
from gradiator_app.keys import Keys
from gradiator_app.views.base import LiveView
from gradiator_app.views.controls import Controls
from gradiator_app.views.inspector import Inspector
from gradiator_app.views.slot import FILL
from gradiator_app.views.tabs import Tabs
from gradiator_app.workbench import Workbench

# The tabs, in order. To add a view, add its class here.
TABS: list[Callable[[Workbench], LiveView]] = []

# What the left column holds, from the top. It scrolls by itself.
SIDEBAR: list[Callable[[Workbench], Viewer]] = []

GAP = {"gap": "8px"}


def build(workbench: Workbench) -> tuple[pmui.Page, FrameLoop]:
    controls = Controls(workbench)
    tabs = Tabs(workbench, [view(workbench) for view in TABS])
    frames = FrameLoop(workbench, tabs.visible)
    keys = Keys({" ": controls.play_or_pause, "ArrowRight": controls.step, "PageDown": controls.step})
    sidebar = pn.Column(
        *(part(workbench) for part in SIDEBAR),
        sizing_mode="stretch_height",
        styles=theme.CARD | {"flex": "0 0 max(310px, 20vw)", "overflow": "hidden auto"},
    )
    body = pn.Row(sidebar, tabs, Inspector(workbench), sizing_mode="stretch_both", styles=FILL | GAP)
    main = pn.Column(controls, body, sizing_mode="stretch_both", styles=FILL | GAP | {"padding": "8px"})
    page = pmui.Page(
        main=[main],
        header=[keys, frames.pulse],
        title="Gradiator",
        theme_config=theme.material(),
        busy_indicator=None,
        sx={"--font-size": theme.FONT_SIZE},
    )
    with edit_readonly(page):
        page.busy = False  # its link to the process-wide busy flag would keep every page alive
    workbench.dark = page.dark_theme
    page.param.watch(lambda change: workbench.param.update(dark=change.new), "dark_theme")
    return page, frames
