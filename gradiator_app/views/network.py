"""The Network view: a small network neuron by neuron, or one sample flowing through every layer of any network."""

import contextlib
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import panel as pn
from bokeh.events import Tap

from gradiator import Run
from gradiator.training.views.flow import Flow, flow_of
from gradiator.training.views.neurons import MOST_UNITS, Neurons, neurons_of, outline_of
from gradiator.training.views.plane import Plane, grid, has_plane, plane_of
from gradiator_app.pictures.boundary import Boundary
from gradiator_app.pictures.flow_picture import FlowPicture
from gradiator_app.pictures.neuron_picture import NeuronPicture
from gradiator_app.pictures.neuron_values import SIDE
from gradiator_app.pictures.neuron_words import Pick, headings_of, inspected
from gradiator_app.pictures.pointing import enlarge_on_hover
from gradiator_app.theme import SHRINK
from gradiator_app.views.base import LiveView
from gradiator_app.views.sample_picker import Sample, SamplePicker
from gradiator_app.widgets import Button, Text, change, sent_once_shown
from gradiator_app.workbench import Workbench

MOST_LAYERS = 12  # drawn as neurons


class Answer(NamedTuple):
    run: Run
    batch: int
    has_neurons: bool  # whether the network can be drawn that way
    neurons: Neurons | None
    flow: Flow | None
    plane: Plane | None
    shows_gradients: bool


@dataclass(frozen=True)
class Question:
    sample: Sample
    as_neurons: bool
    gradients: bool
    picked: Pick | None

    def __call__(self, run: Run) -> Answer:
        has_neurons = 0 < len(outline_of(run)) <= MOST_LAYERS and run.data.input_shape[0] <= MOST_UNITS
        as_neurons = has_neurons and self.as_neurons
        plane = plane_of(run) if has_plane(run) and (as_neurons or not has_neurons) else None
        neurons = flow = None
        if as_neurons and plane:
            points = grid(plane.bounds, SIDE)
        else:
            split, row = self.sample.within(run)
            flow = flow_of(run, row, split)
            points = flow.inputs[None]
        if as_neurons:
            neurons = neurons_of(run, points, self.gradients or self.picked is not None)
        return Answer(run, run.batch, has_neurons, neurons, flow, plane, self.gradients)


class NetworkView(LiveView):
    title = "Network"

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.picker = workbench, SamplePicker(workbench)
        self.as_neurons, self.gradients = True, False
        self.picked: Pick | None = None
        self.moment = Text(look="muted", hint="The network as it is after this many updates, with dropout off.")
        self.window = Text(look="muted", hint="The network is too deep to fit, so some of its cards are shown.")
        self.earlier, self.later = (
            Button(functools.partial(self._turn, way), label=label, hint=label, icon=icon, look="quiet bare")
            for way, label, icon in ((-1, "Earlier layers", "chevron_left"), (1, "Later layers", "chevron_right"))
        )
        self._pager = sent_once_shown(pn.Row(self.earlier, self.window, self.later, visible=False, margin=(0, 8)))
        self._modes = self._switch(
            "as_neurons",
            (True, "Neurons", "Every neuron, and the edges between them."),
            (False, "One sample", "One sample's numbers in each layer, before and after the activation."),
        )
        self._edges = self._switch(
            "gradients",
            (False, "Weights", "Edges show the weights."),
            (True, "Their gradients", "Edges show how fast the coming batch's loss grows with each weight."),
        )
        self._answer: Answer | None = None
        self._inspection: object = None  # the last that this view opened
        self._first_layer = 0
        self._pictures = pn.Row(sizing_mode="stretch_both", styles=SHRINK | {"gap": "8px"})
        self._panes: dict[str, Any] = {}  # each picture is only built and sent once it is needed
        tools = self._modes, self._edges, self.picker, pn.HSpacer(), self._pager, self.moment
        self.layout = pn.Column(
            pn.Row(*tools, sizing_mode="stretch_width", margin=(3, 0), styles={"overflow": "hidden"}),
            self._pictures,
            sizing_mode="stretch_both",
            styles=SHRINK | {"padding": "0 8px 8px"},
        )
        # So that the page arrives with batch 0 drawn. If this fails it fails again in the first frame, which says why.
        with contextlib.suppress(Exception):
            self.draw(self.query()(workbench.status.run))

    def __panel__(self) -> pn.Column:
        return self.layout

    @functools.cached_property
    def picture(self) -> FlowPicture:
        return self._added("picture", FlowPicture())

    @functools.cached_property
    def neurons(self) -> NeuronPicture:
        picture = NeuronPicture()
        picture.canvas.plot.on_event(Tap, self._tapped)
        enlarge_on_hover(picture, self.boundary)
        return self._added("neurons", picture)

    @functools.cached_property
    def boundary(self) -> Boundary:
        boundary = Boundary(self.workbench)
        boundary.layout.styles = SHRINK | {"flex": "0 0 37%"}
        self._panes["boundary"] = boundary.layout
        return boundary

    def query(self) -> Question:
        if self.workbench.inspection is not self._inspection:  # it was closed, or another view has taken it
            self.picked = None
        return Question(self.picker.sample, self.as_neurons, self.gradients, self.picked)

    def framing(self) -> object:
        return [getattr(self, name).canvas.room for name in ("picture", "neurons") if name in self._panes]

    def draw(self, answer: Answer) -> None:
        if self._answer and answer.run.recipe is not self._answer.run.recipe:
            self.picked, self._first_layer = None, 0
        self._answer, neurons, flow = answer, answer.neurons, answer.flow
        self.moment.text = f"After batch {answer.batch:,}" if answer.batch else "Before the first batch"
        for tool, is_shown in ((self._modes, answer.has_neurons), (self._edges, neurons), (self.picker.layout, flow)):
            change(tool, visible=bool(is_shown))
        if flow:
            self.picker.draw(flow.split, flow.row)
        if answer.plane:
            self.boundary.draw(answer.plane, answer.run.data)
        if neurons:
            self._draw_neurons(answer, neurons)
        else:
            self._draw_flow()
        shown = {"neurons" if neurons else "picture", *["boundary"] * bool(answer.plane)}
        for name, pane in self._panes.items():
            change(pane, visible=name in shown)
        if any(pane not in self._pictures.objects for pane in self._panes.values()):
            self._pictures.objects = [self._panes[name] for name in sorted(self._panes, reverse=True)]  # boundary last

    def _draw_neurons(self, answer: Answer, neurons: Neurons) -> None:
        headings, workbench = headings_of(neurons, answer.run), self.workbench
        change(self._pager, visible=False)
        self.neurons.draw(
            neurons, headings, answer.run.data, answer.flow, workbench.dark, answer.shows_gradients, self.picked
        )
        if self.picked and workbench.inspection is self._inspection:
            workbench.inspect(*inspected(self.picked, neurons, headings))
            self._inspection = workbench.inspection

    def _draw_flow(self) -> None:
        if self._answer is None or self._answer.flow is None:
            return
        self.picture.draw(self._answer.flow, self._answer.run.data, self.workbench.dark, self._first_layer)
        layout, cards = self.picture.layout, self.picture.cards
        change(self._pager, visible=layout.count < cards)
        change(self.window, text=f"{layout.count} of {cards} cards")
        change(self.earlier, disabled=layout.first == 0)
        change(self.later, disabled=layout.first + layout.count >= cards)

    def _turn(self, way: int) -> None:
        layout = self.picture.layout
        self._first_layer = max(layout.first + way * max(layout.count - 1, 1), 0)
        self._draw_flow()

    def _tapped(self, event: Any) -> None:
        picked = self.neurons.at(event.x, -event.y)
        if self.picked and picked in (None, self.picked):
            picked = self.workbench.inspection = None
        self.picked, self._inspection = picked, self.workbench.inspection

    def _added[Shown: (FlowPicture, NeuronPicture)](self, name: str, picture: Shown) -> Shown:
        self._panes[name] = pn.pane.Bokeh(picture.canvas.plot, sizing_mode="stretch_both", margin=0, styles=SHRINK)
        return picture

    def _switch(self, setting: str, *options: tuple[bool, str, str]) -> pn.Row:
        """Two buttons, of which one is pressed."""

        def choose(chosen: bool) -> None:
            setattr(self, setting, chosen)
            for button, (value, _, _) in zip(buttons, options, strict=True):
                button.pressed = value == chosen

        buttons = [
            Button(functools.partial(choose, value), label=label, hint=hint, look="quiet")
            for value, label, hint in options
        ]
        choose(getattr(self, setting))
        rule = {"padding-right": "6px", "border-right": "1px solid var(--mui-palette-divider)"}
        return sent_once_shown(pn.Row(*buttons, margin=(0, 6, 0, 0), styles=rule, visible=False))
