"""What the page has to say: a failure, why the run paused by itself, news of a saved run, or how the run ended."""

from collections.abc import Mapping

import panel as pn

from gradiator.training.batches import batches_in
from gradiator_app import marks, series, theme
from gradiator_app.views.chart import written
from gradiator_app.views.files import continue_recent
from gradiator_app.widgets import Button, Menu, Text, change, sent_once_shown
from gradiator_app.workbench import Workbench

MORE_EPOCHS = (1, 5, 10, 50, 100)
PLANNED, ENDLESS = "planned", "endless"
LENGTHS = ("batches", "epochs", "seconds")  # the entries of a summary that are not scores


class Notices(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self._shows_summary = workbench, True
        self._problem, self._message, self._note, self._summary = (
            Text(role=role, look=f"wrap notice {look}", sizing_mode="stretch_width", styles=theme.SHRINK)
            for role, look in (("alert", "bad"), ("alert", ""), ("status", ""), ("status", ""))
        )
        self._more = Menu(lambda _: None, label="How far to extend", look="quiet")
        dismiss = Button(lambda: workbench.param.update(problem=""), label="Dismiss", look="quiet")
        understood = Button(lambda: workbench.param.update(note="", offer=None), label="Close", look="quiet")
        self._continue = Button(self._take_offer, label="Continue", icon="history", look="quiet accent")
        details = Button(self._show_details, label="Summary", icon="list", hint="Show every score.", look="quiet")
        extend = Button(
            self._extend, label="Extend", icon="play_arrow", hint="Train on from here.", look="quiet accent"
        )
        extend.visible = self._more.visible = workbench.can_command
        self._rows = {
            self._problem: banner("error", self._problem, dismiss),
            self._message: banner("warning", self._message),
            self._note: banner("primary", self._note, self._continue, understood),
            self._summary: banner("primary", self._summary, details, extend, self._more),
        }
        self.layout = pn.Column(*self._rows.values(), sizing_mode="stretch_width")
        workbench.param.watch(self._draw, ["status", "problem", "note", "offer", "revision"])
        workbench.param.watch(self._warn_of_fingerprint, "trainer")
        self._warn_of_fingerprint()
        self._draw()

    def __panel__(self) -> pn.Column:
        return self.layout

    def show_summary(self, shown: bool) -> None:
        self._shows_summary = shown
        self._draw()

    def _draw(self, *_: object) -> None:
        status = self.workbench.status
        message = status.message
        if message and message == status.run.stop_reason:
            message = f"Breakpoint. {marks.retitled(message, status.run)}"
        if status.state == "failed":
            message = f"The run failed at batch {status.batch}. {message.rstrip('.')}. You can save, rewind or Reset."
        desk = self.workbench.desk
        if failure := next((each.status.save_error for each in desk.unsaved()), desk.save_error):
            message = f"{message}\nAutosave failed, so use Save to keep your work. {failure}".strip()
        offer = self.workbench.offer if len(desk.runs) == 1 and desk.current.is_untouched else None
        change(self._continue, visible=offer is not None and not self.workbench.note)
        note = self.workbench.note or (
            f"Your last run, “{offer.name}”, is saved at batch {offer.batch:,}." if offer else ""
        )
        summary = _sentence(status.state, status.summary) if status.summary and self._shows_summary else ""
        if summary and summary != self._summary.text:
            options = [[str(count), f"by {_counted(count, 'epoch', 'epochs')}"] for count in MORE_EPOCHS]
            options.append([ENDLESS, "without end"])
            if status.end and status.end > status.batch:
                options.insert(0, [PLANNED, f"to batch {status.end:,}"])
            self._more.param.update(options=options, value=options[0][0])
        words = (self.workbench.problem, message, note, summary)
        for (text, row), said in zip(self._rows.items(), words, strict=True):
            change(text, text=said)
            change(row, visible=bool(said))
        change(self.layout, visible=any(words))

    def _take_offer(self) -> None:
        if offer := self.workbench.offer:
            self.workbench.offer = None
            continue_recent(self.workbench, offer)

    def _warn_of_fingerprint(self, *is_news: object) -> None:
        run = self.workbench.status.run
        if run.timeline.exact_from and self.workbench.can_command:
            then = run.timeline.written_by[0] if run.timeline.written_by else {}
            changes = [
                f"{name} {then[name]}, now {now}" for name, now in run.fingerprint.items() if then.get(name, now) != now
            ]
            which = f" ({'; '.join(changes)})" if changes else ""
            self.workbench.note = (
                f"This run was recorded with another set-up{which}, so a replay of its first "
                f"{run.timeline.exact_from:,} batches may differ. "
                "Its record stands: playing on from among them makes a fork."
            )
        elif is_news:
            self.workbench.note = ""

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
                "Training scores are means over the last epoch. The others are those of the final weights.",
            )


def banner(colour: str, *parts: object) -> pn.Row:
    edge = {"border-left": f"5px solid var(--mui-palette-{colour}-main)", "padding": "2px 6px 2px 10px"}
    return sent_once_shown(pn.Row(*parts, sizing_mode="stretch_width", styles=theme.CARD | edge, visible=False))


def _scores(summary: Mapping[str, float]) -> dict[str, str]:
    scores = {}
    for key, value in summary.items():
        if key not in LENGTHS:
            split = next((each for each in ("validation", "test") if key.startswith(f"{each} ")), "training")
            name = key.removeprefix(f"{split} ")
            title = series.meaning(name).title.lower() if name in series.MEANINGS else name
            scores[f"{split.capitalize()} {title}"] = written(name, value)
    return scores


def _sentence(state: str, summary: Mapping[str, float]) -> str:
    scores = _scores(summary)
    headline = [f"{name} {scores[name]}." for name in ("Validation accuracy", "Validation loss") if name in scores]
    headline = headline or [f"{name} {score}." for name, score in scores.items()][:2]
    length = f"{_counted(summary['batches'], 'batch', 'batches')} ({summary['seconds']:.1f} s of training)"
    return " ".join([f"{state.capitalize()} after {length}.", *headline])


def _counted(count: float, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
