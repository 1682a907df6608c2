"""The one panel for detail. Any view opens it with `Workbench.inspect`."""

import panel as pn

from gradiator_app import theme
from gradiator_app.widgets import Button, Table, Text, sent_once_shown
from gradiator_app.workbench import Workbench


class Inspector(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._title = Text(look="heading wrap", sizing_mode="stretch_width")
        self._table = Table(sizing_mode="stretch_width")
        self._note = Text(look="muted wrap", sizing_mode="stretch_width", margin=(10, 0))
        close = Button(
            lambda: workbench.param.update(inspection=None),
            label="Close the inspector",
            hint="Close (Esc)",
            icon="close",
            look="quiet bare",
        )
        self.layout = pn.Column(
            pn.Row(self._title, close, sizing_mode="stretch_width"),
            self._table,
            self._note,
            visible=False,
            sizing_mode="stretch_both",
            styles=theme.CARD | {"flex": "0 0 max(250px, 17vw)", "padding": "6px 12px", "overflow": "hidden auto"},
        )
        sent_once_shown(self.layout)
        workbench.param.watch(self._draw, "inspection")

    def __panel__(self) -> pn.Column:
        return self.layout

    def _draw(self, *_: object) -> None:
        if inspection := self.workbench.inspection:
            self._title.text, self._note.text = inspection.title, inspection.note
            self._table.rows = [list(row) for row in inspection.rows]
        self.layout.visible = inspection is not None
