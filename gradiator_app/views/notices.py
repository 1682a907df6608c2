"""What the page has to say: a failure, why the run paused by itself, or how it ended."""

from __future__ import annotations

from collections.abc import Mapping

import panel as pn

from gradiator.training.batches import batches_in
from gradiator_app import series, theme
from gradiator_app.views.chart import written
from gradiator_app.widgets import Button, Menu, Text
from gradiator_app.workbench import Workbench

MORE_EPOCHS = (1, 5, 10, 50, 100)
PLANNED, ENDLESS = "planned", "endless"
LENGTHS = ("batches", "epochs", "seconds")  # the entries of a summary that are not scores


class Notices(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._problem, self._message, self._summary = (
            Text(role=role, look=f"wrap notice {look}", sizing_mode="stretch_width", styles=theme.SHRINK)
            for role, look in (("alert", "bad"), ("alert", ""), ("status", ""))
        )
        self._more = Menu(lambda _: None, label="How far to extend", look="quiet")
        dismiss = Button(lambda: workbench.param.update(problem=""), label="Dismiss", look="quiet")
        details = Button(self._show_details, label="Summary", icon="list", hint="Show every score.", look="quiet")
        extend = Button(
            self._extend, label="Extend", icon="play_arrow", hint="Train on from here.", look="quiet accent"
        )
        self._rows = {
            self._problem: _banner("error", self._problem, dismiss),
            self._message: _banner("warning", self._message),
            self._summary: _banner("primary", self._summary, details, extend, self._more),
        }
        self.layout = pn.Column(*self._rows.values(), sizing_mode="stretch_width")
        workbench.param.watch(self._draw, ["status", "problem"])
        self._draw()

    def __panel__(self) -> pn.Column:
        return self.layout

    def _draw(self, *_: object) -> None:
        status = self.workbench.status
        message = status.message
        if status.state == "failed":
            message = f"The run failed at batch {status.batch}. {message.rstrip('.')}. Reset starts it again."
        summary = _sentence(status.state, status.summary) if status.summary else ""
        if summary and summary != self._summary.text:
            options = [[str(count), f"by {_counted(count, 'epoch', 'epochs')}"] for count in MORE_EPOCHS]
            options.append([ENDLESS, "without end"])
            if status.end and status.end > status.batch:
                options.insert(0, [PLANNED, f"to batch {status.end:,}"])
            self._more.param.update(options=options, value=options[0][0])
        for (text, row), said in zip(self._rows.items(), (self.workbench.problem, message, summary), strict=True):
            text.text, row.visible = said, bool(said)
        self.layout.visible = any(row.visible for row in self._rows.values())

    def _extend(self) -> None:
        status, trainer = self.workbench.status, self.workbench.trainer
        if self._more.value == PLANNED:
            trainer.set_end(batches=status.end)
        elif self._more.value == ENDLESS:
            trainer.set_end()
        else:
            epoch = batches_in(len(status.run.data), status.run.settings.batch_size)
            trainer.set_end(batches=status.batch + int(self._more.value) * epoch)
        trainer.play()

    def _show_details(self) -> None:
        if summary := self.workbench.status.summary:
            self.workbench.filled = None  # a chart that fills the window would hide the inspector
            lengths = {"Batches": summary["batches"], "Whole epochs": summary["epochs"]}
            self.workbench.inspect(
                f"Summary at batch {summary['batches']}",
                lengths | {"Time training": f"{summary['seconds']:.2f} s"} | _scores(summary),
                "Training scores are means over the last epoch. Validation scores are those of the final weights.",
            )


def _banner(colour: str, *parts: object) -> pn.Row:
    edge = {"border-left": f"5px solid var(--mui-palette-{colour}-main)", "padding": "2px 6px 2px 10px"}
    return pn.Row(*parts, sizing_mode="stretch_width", styles=theme.CARD | edge)


def _scores(summary: Mapping[str, float]) -> dict[str, str]:
    scores = {}
    for key, value in summary.items():
        if key not in LENGTHS:
            name = key.removeprefix("validation ")
            title = series.meaning(name).title.lower() if name in series.MEANINGS else name
            scores[f"{'Training' if name == key else 'Validation'} {title}"] = written(name, value)
    return scores


def _sentence(state: str, summary: Mapping[str, float]) -> str:
    scores = _scores(summary)
    headline = [f"{name} {scores[name]}." for name in ("Validation accuracy", "Validation loss") if name in scores]
    headline = headline or [f"{name} {score}." for name, score in scores.items()][:2]
    length = f"{_counted(summary['batches'], 'batch', 'batches')} ({summary['seconds']:.1f} s of training)"
    return " ".join([f"{state.capitalize()} after {length}.", *headline])


def _counted(count: float, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
