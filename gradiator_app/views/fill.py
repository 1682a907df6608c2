"""Letting one view fill the window. The controls stay, so that a lecture can go on from there."""

from gradiator_app.widgets import Button
from gradiator_app.workbench import Workbench


def fill_button(workbench: Workbench, view: object, what: str) -> Button:
    def toggle() -> None:
        workbench.filled = None if workbench.filled is view else view

    def draw(*_: object) -> None:
        if workbench.filled is view:
            button.param.update(label="Show everything", icon="close_fullscreen", hint="Show everything (Esc)")
        else:
            label = f"Fill the window with {what}"
            button.param.update(label=label, icon="open_in_full", hint=label)

    button = Button(toggle, look="quiet bare")
    workbench.param.watch(draw, "filled")
    draw()
    return button
