"""The place of one `LiveView` on the page: it asks the view's questions, and shows its answers or its failure."""

import logging

import panel as pn

from gradiator_app import theme
from gradiator_app.runs.looks import Answered, Moment
from gradiator_app.views.base import LiveView
from gradiator_app.widgets import Text, change
from gradiator_app.workbench import Workbench

log = logging.getLogger(__name__)


class Slot(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench, view: LiveView) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.view = workbench, view
        self.failure = Text(look="wrap bad", role="alert", margin=16, visible=False, sizing_mode="stretch_width")
        self.layout = pn.Column(self.failure, view, sizing_mode="stretch_both", styles=theme.SHRINK)
        self._asked: object = None
        self._moment: Moment | None = None  # asked about, and then answered for
        self._request: Answered | None = None

    def __panel__(self) -> pn.Column:
        return self.layout

    @property
    def answered(self) -> bool:
        return self._request is not None and self._request.done()

    def ask(self) -> None:
        """Ask the trainer, unless a request is under way or the last answer still holds."""
        if self._request is not None:
            return
        status = self.workbench.trainer.status
        try:
            query, moment = self.view.query(), Moment(status.run, status.batch, len(status.run.edits))
            question = (query, self.view.framing(), self.workbench.dark)
            if question != self._asked or moment != self._moment:
                self._asked, self._moment, self._request = question, moment, self.workbench.look(query)
        except Exception as error:
            self._asked = None
            self._fail(error)

    def draw(self) -> None:
        """Draw the answer, if it has come."""
        if self._request is None or not self._request.done():
            return
        request, self._request = self._request, None
        try:
            self._moment, answer = request.result()
            if self._moment.run is not self.workbench.status.run:  # the view must never mix two runs
                self._asked = None
                return
            self.view.draw(answer)
        except Exception as error:
            self._fail(error)
        else:
            change(self.failure, visible=False)

    def _fail(self, error: Exception) -> None:
        text = f"The {self.view.title} view could not be drawn. {type(error).__name__}: {error}"
        if not (self.failure.visible and self.failure.text == text):
            log.warning("The %s view failed", self.view.title, exc_info=error)
            self.failure.param.update(text=text, visible=True)
