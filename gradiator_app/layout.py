"""The body of the page, and which parts of it a lesson, presenter mode or a filled window leaves showing."""

import panel as pn

from gradiator_app import theme
from gradiator_app.lessons.classroom import Classroom
from gradiator_app.lessons.lesson import CONTROLS, VIEWS
from gradiator_app.views.controls import Controls
from gradiator_app.views.curves import LEGEND_PLACE, Curves
from gradiator_app.views.inside_batch import InsideBatchView
from gradiator_app.views.inspector import Inspector
from gradiator_app.views.lesson_panel import LessonPanel
from gradiator_app.views.sidebar import Sidebar
from gradiator_app.views.tabs import Tabs
from gradiator_app.widgets import Button
from gradiator_app.workbench import Workbench

GAP = {"gap": "8px"}
SIDE_PLACE = {"flex": "0 0 max(310px, 20vw)", "overflow": "hidden auto"}
LESSON_PLACE = {"flex": "0 0 max(330px, 22vw)"}
CURVES_PLACE = {"flex": "0 0 max(28vh, 180px)", "margin-bottom": "8px"}
TIMELINE_PLACE = CURVES_PLACE | {"flex": "0 0 2.2rem"}
LARGE_BORDERS = {"min_border_top": 16, "min_border_right": 32}  # or the outermost labels of large type are cut
NOT_PRESENTED = ("+Epoch", "Stop")  # in large type, the row has no room for them


class Views:
    """The curves above the tabs, or whichever of them fills the window."""

    def __init__(self, workbench: Workbench, tabs: Tabs) -> None:
        self.workbench, self.tabs, self.curves = workbench, tabs, Curves(workbench)
        self._borders = {name: getattr(self.curves.charts[0].plot, name) for name in LARGE_BORDERS}
        self._lower = pn.Row(tabs, Inspector(workbench), sizing_mode="stretch_both", styles=theme.SHRINK | GAP)
        self.layout = pn.Column(self.curves, self._lower, sizing_mode="stretch_both", styles=theme.SHRINK)

    def arrange(self, is_folded: bool = False, is_large: bool = False, is_walking: bool = False) -> None:
        """Folded curves leave only their timeline."""
        filled, curves = self.workbench.filled, self.curves
        self._lower.visible = self.workbench.shows(self.tabs)
        for chart in curves.charts:
            chart.layout.visible = filled is chart or (filled is None and not is_folded)
            chart.plot.update(**LARGE_BORDERS if is_large else self._borders)
        curves.timeline.border = curves.charts[0].plot.min_border_right
        curves.legend.styles = LEGEND_PLACE | ({"display": "none"} if is_folded and not filled else {})
        # The timeline stays, whatever fills the window, except that a presented walk gets all the room.
        curves.layout.visible = not (is_large and is_walking and self._lower.visible)
        place = TIMELINE_PLACE if self._lower.visible else {"flex": "1 1 0", "margin-bottom": "0"}
        curves.layout.styles = theme.CARD | (CURVES_PLACE if filled is None and not is_folded else place)


class Body:
    def __init__(self, classroom: Classroom, controls: Controls, tabs: Tabs, settings: Sidebar) -> None:
        self.classroom, self.workbench, self.controls, self.tabs = classroom, classroom.workbench, controls, tabs
        self.views = Views(self.workbench, tabs)
        self._back = Button(
            lambda: classroom.param.update(shows_settings=False),
            label="Back to the lesson",
            icon="school",
            look="quiet accent",
            margin=(4, 0, 0, 0),
        )
        self.sidebar = pn.Column(self._back, settings, sizing_mode="stretch_both", styles=theme.CARD | SIDE_PLACE)
        self.lesson = pn.Column(sizing_mode="stretch_both", styles=theme.CARD | LESSON_PLACE)
        self.strip = pn.Column(sizing_mode="stretch_width", styles=theme.CARD | {"flex": "none"})
        parts = self.lesson, self.sidebar, self.views.layout
        self.layout = pn.Row(*parts, sizing_mode="stretch_both", styles=theme.SHRINK | GAP)
        self._walk: InsideBatchView | None = None  # once its tab has been opened

        self.workbench.param.watch(self._arrange, "filled")
        tabs.param.watch(self._arrange, "active")
        classroom.param.watch(self._offer, ["lesson", "presenting"])
        classroom.param.watch(self._arrange, ["lesson", "presenting", "shows_settings"])
        classroom.param.watch(self._set_scene, "scene")
        self._offer()
        self._set_scene()
        self._arrange()

    def _arrange(self, *_: object) -> None:
        workbench, lesson, presenting = self.workbench, self.classroom.lesson, self.classroom.presenting
        has_side = workbench.filled is None and not presenting
        self.lesson.visible = bool(has_side and lesson and not self.classroom.shows_settings)
        self.sidebar.visible, self._back.visible = has_side and not self.lesson.visible, lesson is not None
        self.strip.visible = bool(lesson and presenting)
        # Each is only built and sent once it is needed.
        if self.lesson.visible and not self.lesson.objects:
            self.lesson.append(LessonPanel(self.classroom, sizing_mode="stretch_both", styles=theme.SHRINK))
        if self.strip.visible and not self.strip.objects:
            self.strip.append(LessonPanel(self.classroom, look="strip", sizing_mode="stretch_width"))

        is_walking = self._is_walking()
        is_folded = (is_walking and (presenting or lesson)) or (lesson and "Curves" not in lesson.controls)
        self.views.arrange(bool(is_folded), presenting, is_walking)

    def _is_walking(self) -> bool:
        """In a lesson, the tab needs the room from its first stop on."""
        view = self.tabs.slots[self.tabs.active].view
        if not isinstance(view, InsideBatchView):
            return False
        if self._walk is None:
            self._walk = view
            view.param.watch(self._arrange, "walking")
        return bool(view.walking or self.classroom.lesson)

    def _offer(self, *_: object) -> None:
        lesson = self.classroom.lesson
        left_out = set(CONTROLS) - set(lesson.controls if lesson else CONTROLS)
        self.controls.hide({*left_out, *(NOT_PRESENTED if self.classroom.presenting else ())})
        titles = [view.title for view in self.tabs.views]
        self.tabs.hide([title for title in titles if lesson and title in VIEWS and title not in lesson.views])

    def _set_scene(self, *_: object) -> None:
        stage = self.classroom.scene
        self.views.curves.charts[0].log = bool(stage and stage.log)
        if stage is None:
            return
        self.views.curves.zoom = None
        for kind in self.tabs.views:
            if kind.title == stage.view:
                self.workbench.filled = None
                if isinstance(view := self.tabs.bring_up(kind), InsideBatchView):
                    view.param.update(mode=stage.mode, hide_results=stage.hide_results, weight=stage.weight)
