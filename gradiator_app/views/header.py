"""The top line: which experiment and run this is, where it runs, and the buttons for files."""

from collections.abc import Callable

import panel as pn

from gradiator import Experiment
from gradiator_app import theme
from gradiator_app.lessons.classroom import Classroom, shipped
from gradiator_app.presenter import LargeType, present_button
from gradiator_app.presets import description_of, preset_name, presets
from gradiator_app.views.class_header import way_back
from gradiator_app.views.files import FileButtons
from gradiator_app.views.profile import device_badge
from gradiator_app.widgets import Menu, Text

OWN = ""  # the menu's value while the experiment is no preset
LESSON = "lesson:"  # goes before a shipped lesson's name, and stands alone for a teacher's own


class Header(pn.viewable.Viewer):
    def __init__(self, classroom: Classroom, show_compare: Callable[[], object]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.classroom, self.workbench = classroom, classroom.workbench
        workbench = self.workbench
        groups = {name: group for group, names in Experiment.groups().items() for name in names}
        groups |= dict.fromkeys([*(LESSON + name for name in shipped()), LESSON], "Lessons")
        self._menu = Menu(self._pick, label="Experiment", hint="Start an experiment or a lesson.", groups=groups)
        self._run = Text(look="run-name")
        self._description = Text(look="muted", sizing_mode="stretch_width", styles=theme.SHRINK)
        self._device = device_badge(workbench)
        files = FileButtons(workbench, show_compare)
        files.opening.on_toml = classroom.open_file
        follow = [way_back(workbench)] if workbench.person.role == "student" else []
        self.layout = pn.Row(
            Text(text="Gradiator", look="brand"),
            self._menu,
            self._run,
            self._description,
            self._device,
            pn.Row(*follow, files, present_button(classroom), LargeType(classroom), align="center"),
            sizing_mode="stretch_width",
            styles=theme.HEADER,
        )
        workbench.param.watch(self._draw, ["trainer", "experiment", "starting", "revision", "colour"])
        classroom.param.watch(self._draw, ["lesson", "presenting"])
        self._draw()

    def __panel__(self) -> pn.Row:
        return self.layout

    def _pick(self, name: str) -> None:
        if lesson := shipped().get(name.removeprefix(LESSON)) if name.startswith(LESSON) else None:
            self.classroom.begin(lesson)
        elif name in presets():
            self.classroom.leave()
            self.workbench.start(presets()[name])

    def _draw(self, *_: object) -> None:
        if self.workbench.starting:
            return
        experiment, run = self.workbench.experiment, self.workbench.status.run
        name = preset_name(experiment) or OWN
        options = [[name, preset.title] for name, preset in presets().items()]
        title = experiment.title if experiment else run.name
        edited = any(each == title for _, each in options)
        lesson, lessons = self.classroom.lesson, [[LESSON + key, each.title] for key, each in shipped().items()]
        if lesson:
            name = LESSON + next((key for key, each in shipped().items() if each.source == lesson.source), "")
            title = lesson.title
            lessons += [[LESSON, title]] if name == LESSON else []
        options += lessons
        if name == OWN:
            options.append([OWN, f"{title} (edited)" if edited else title])
        self._menu.param.update(options=options, value=name)
        current, mark = self.workbench.desk.current.name, {"border-left": f"6px solid {self.workbench.colour}"}
        self._run.param.update(text=current, hint=f"The current run: {current}", styles=mark)
        self._run.visible = current != title or len(self.workbench.desk.runs) > 1
        description = description_of(experiment)
        self._description.param.update(text=description, hint=description)
        self._device.param.update(
            visible=not self.classroom.presenting,
            label=run.backend.label,
            hint=f"Training runs on {run.backend.label}, with the {run.backend.name} backend. Click to profile a step.",
        )
