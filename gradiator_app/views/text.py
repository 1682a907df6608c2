"""The Text tab: what a language model writes, what it expects, and where it looks."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import panel as pn
import param

from gradiator import Run
from gradiator.data.text import TextDataset
from gradiator.training.generation import text_of
from gradiator.training.spec import ExperimentError, Spec
from gradiator.training.spec import Text as TextSetting
from gradiator.training.views.text import Reading, reading_of
from gradiator_app.forms import Form, field_of
from gradiator_app.tasks import text_pictures as pictures
from gradiator_app.tasks.panels import Panels
from gradiator_app.tasks.writing import Example, Request, Writer, Written, examples_of
from gradiator_app.theme import SHRINK
from gradiator_app.views.base import LiveView
from gradiator_app.widgets import Button, Menu, Text
from gradiator_app.workbench import Workbench


class PromptSpec(Spec):
    prompt = TextSetting(
        "", longest=10_000, label="Prompt", doc="The text to continue. Press Enter; \\n is a new line."
    )
    temperature = param.Number(
        default=Request.temperature,
        bounds=(0, 100),
        step=0.1,
        label="Temperature",
        doc="0 always takes the likeliest token, and higher values take more chances.",
    )
    top_k = param.Integer(
        default=None,
        bounds=(1, 100_000),
        allow_None=True,
        label="Top-k",
        doc="Draw from only this many likeliest tokens.",
    )
    top_p = param.Number(
        default=None,
        bounds=(0.01, 1),
        step=0.01,
        allow_None=True,
        label="Top-p",
        doc="Draw from only as many of the likeliest tokens as it takes to reach this probability.",
    )
    seed = param.Integer(default=0, bounds=(0, 2**31 - 1), label="Seed", doc="The same seed draws the same text.")


class Answer(NamedTuple):
    prompt: str
    reply: Written
    notice: str
    examples: tuple[Example, ...]
    samples: list[Written]
    reading: Reading


@dataclass(frozen=True)
class Question:
    writer: Writer
    request: Request
    examples: tuple[Example, ...]
    playing: bool
    turn: int  # makes a new question for as long as there is more to write

    def __call__(self, run: Run) -> Answer | None:
        if not isinstance(data := run.data, TextDataset):  # another run has just taken over
            return None
        prompt, reply = self.request.prompt, self.writer.reply(run, self.request, self.playing)
        samples = self.writer.samples(run, self.examples, self.playing)
        reading = reading_of(run, prompt, reply.texts[0] if data.corpus.has_pairs else "")
        if data.corpus.has_pairs:
            prompt = prompt.removesuffix(data.options.separator) + data.options.separator
        return Answer(
            prompt, Written(reply.batch, reply.texts, reply.done), reply.notice, self.examples, samples, reading
        )


class TextView(LiveView):
    title = "Text"

    @classmethod
    def is_made_for(cls, run: Run) -> bool:
        return isinstance(run.data, TextDataset)

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.settings, self._writer = workbench, PromptSpec(), Writer()
        self._data: TextDataset | None = None
        self._examples: tuple[Example, ...] = ()
        self._answer: Answer | None = None
        self._turn, self._picked = 0, -1
        self.form = Form(self.edit, look="row", sizing_mode="stretch_width", styles={"min-width": "0"})
        another = Button(
            lambda: self.edit("seed", self.settings.seed + 1),
            label="Write another",
            icon="casino",
            hint="Write another continuation, with the next seed.",
            look="quiet bare",
            align="start",
        )
        self.panels = Panels(self._pick_token)
        hint = "Perplexity is exp(loss): the model is as unsure as if it chose evenly among that many tokens."
        self.scores = Text(look="accent", hint=hint, sizing_mode="stretch_width", styles=SHRINK)
        self.head = Menu(
            lambda _: self._draw_pictures(),
            label="Attention head",
            hint="Whose attention is shown.",
            look="quiet small",
        )
        line = functools.partial(pn.Row, sizing_mode="stretch_width", styles={"flex": "none"})
        self.layout = pn.Column(
            line(self.form, another, margin=(5, 0, 2, 0)),
            self.panels,
            line(self.scores, self.head),
            sizing_mode="stretch_both",
            styles=SHRINK | {"padding": "0 10px 2px"},
        )

    def __panel__(self) -> pn.Column:
        return self.layout

    def edit(self, name: str, value: Any) -> None:
        refusals = {}
        try:
            self.settings.change(name, value)
            self._picked = -1
        except ExperimentError as error:
            refusals[name] = str(error)
        fields = [field_of(self.settings, each, each) for each in PromptSpec.fields()]
        self.form.draw([each._replace(error=refusals.get(each.key, ""), empty=each.empty and "all") for each in fields])

    def query(self) -> Question:
        data = text_of(self.workbench.status.run)
        if data is not self._data:
            is_new_text = self._data is None or data.corpus != self._data.corpus
            self._data, self._examples = data, tuple(examples_of(data))
            if is_new_text:
                self.settings.temperature = 0 if data.corpus.has_pairs else Request.temperature
                self.edit("prompt", self._examples[0].prompt)
        request = Request(**self.settings.to_dict())
        return Question(self._writer, request, self._examples, self.workbench.trainer.state == "running", self._turn)

    def draw(self, answer: Answer | None) -> None:
        if answer is None:
            return
        self._answer = answer
        self._turn += not all(each.done for each in (answer.reply, *answer.samples))
        heads = pictures.heads(answer.reading)
        chosen = self.head.value if self.head.value in heads else next(iter(heads), "")
        self.head.param.update(options=[list(each) for each in heads.items()], value=chosen, visible=bool(heads))
        self.scores.text = pictures.scores(self.workbench.status)
        self._draw_pictures()

    def _draw_pictures(self) -> None:
        if (answer := self._answer) is None:
            return
        reading, last = answer.reading, len(answer.reading.pieces) - 1
        # Of a pair, the telling guess is the one that opens the answer.
        usual = min(len(self._data.encode_prompt(self.settings.prompt)) - 1, last) if self._data else last
        picked = self._picked if 0 <= self._picked <= last else usual
        written = pictures.continuation(answer.prompt, answer.reply, answer.notice)
        self.panels.draw(
            (3.3, [pictures.samples(answer.samples, answer.examples)]),
            (3, [written, pictures.token_losses(reading, picked)]),
            (1.2, [pictures.next_tokens(reading, picked)]),
            *([(2.6, [pictures.attention(reading, self.head.value)])] if self.head.value else []),
        )

    def _pick_token(self, place: object) -> None:
        if isinstance(place, int):
            self._picked = place
            self._draw_pictures()
