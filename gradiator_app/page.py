"""Where everything is on the page."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import panel as pn
from panel_material_ui.template.base import Page

from gradiator_app import presenter, theme
from gradiator_app.frames import FrameLoop
from gradiator_app.keys import Keys
from gradiator_app.layout import GAP, Body, Views
from gradiator_app.lessons.classroom import Classroom
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.sharing.focus import Following, Leading
from gradiator_app.sharing.follower import Follower
from gradiator_app.views.base import LiveView
from gradiator_app.views.class_header import class_header, ways_out
from gradiator_app.views.compare import CompareView
from gradiator_app.views.controls import Controls
from gradiator_app.views.gradients import GradientsView
from gradiator_app.views.header import Header
from gradiator_app.views.inside_batch import InsideBatchView
from gradiator_app.views.network import NetworkView
from gradiator_app.views.notices import Notices
from gradiator_app.views.objectives import LatentsView, TeacherView
from gradiator_app.views.position import Position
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
NOT_FOR_GUESTS = (SweepView,)  # a sweep takes every core
NOT_FOR_FOLLOWERS = (*NOT_FOR_GUESTS, CompareView)

FONT_SIZE = f"var({presenter.SIZE_VARIABLE}, {theme.FONT_SIZE})"
HEADER_HEIGHT = "3.2rem"


def build(workbench: Workbench, lesson: Lesson | None = None) -> tuple[Page, FrameLoop]:
    """The page, and the loop that keeps it up to date once a `Pacer` has it. It begins the lesson, if any."""
    controls = Controls(workbench)
    tabs = Tabs(workbench, [view for view in TABS if not (workbench.person.is_guest and view in NOT_FOR_GUESTS)])
    sidebar = Sidebar(workbench)
    sidebar.data.param.watch(lambda _: tabs.bring_up(PredictionsView).make_points(), "wants_points")
    classroom = Classroom(workbench)
    if lesson:
        classroom.begin(lesson)
    body = Body(classroom, controls, tabs, sidebar)
    frames = FrameLoop(workbench, lambda: [*tabs.visible(), *(sidebar.visible() if body.sidebar.visible else [])])
    if workbench.person.role == "teacher":
        frames.before_asking = Leading(tabs, workbench.desk)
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
    header = Header(classroom, show_compare=lambda: tabs.param.update(active=tabs.views.index(CompareView)))
    return _themed_page(workbench, [header, keys, frames.pulse], rows), frames


def build_following(follower: Follower) -> tuple[Page, FrameLoop]:
    """The page for the class. It has no control that could change a run, so no message can work one."""
    tabs = Tabs(follower, [view for view in TABS if view not in NOT_FOR_FOLLOWERS])
    views, frames = Views(follower, tabs), FrameLoop(follower, tabs.visible)
    views.arrange()
    follower.param.watch(lambda _: views.arrange(), "filled")
    frames.before_asking = Following(tabs, follower.window)
    keys = Keys({"Escape": lambda: _close_detail(follower)}, taken=lambda _: False)
    rows = [Position(follower).row_after(*ways_out(follower)), Notices(follower), views.layout]
    return _themed_page(follower, [class_header(follower), keys, frames.pulse], rows), frames


def _back_out(classroom: Classroom) -> None:
    """Close the inspector, or else leave the filled window, or else presenter mode."""
    if not _close_detail(classroom.workbench):
        classroom.presenting = False


def _close_detail(workbench: Workbench) -> bool:
    is_open = bool(workbench.inspection) or workbench.filled is not None
    workbench.param.update({"inspection" if workbench.inspection else "filled": None})
    return is_open


def _themed_page(workbench: Workbench, header: list[object], rows: list[Any]) -> Page:
    page = Page(
        header=header,
        main=[pn.Column(*rows, sizing_mode="stretch_both", styles=theme.SHRINK | GAP | {"padding": "8px 8px 0"})],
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
            "& .Mui-focusVisible": {"outline": "2px solid var(--mui-palette-primary-main)"},
            "& .MuiLinearProgress-root": {"display": "none"},  # never shown, but screen readers would announce it
            "& .main": {"bgcolor": "background.default"},
        },
    )
    workbench.dark = page.dark_theme

    def follow_theme(*_: object) -> None:
        with pn.io.hold():  # Panel may call this without the document's lock, which a change to a plot needs
            workbench.dark = page.dark_theme

    page.param.watch(follow_theme, "dark_theme")
    return page
