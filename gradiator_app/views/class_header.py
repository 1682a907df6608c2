"""The top line of a tab that follows the teacher, and the buttons between that tab and a student's own runs."""

import panel as pn

from gradiator_app import theme
from gradiator_app.presets import description_of
from gradiator_app.sharing.follower import Follower
from gradiator_app.sharing.people import CLASS, OWN_DESK
from gradiator_app.widgets import Button, Text
from gradiator_app.workbench import Workbench


def class_header(follower: Follower) -> pn.Row:
    name, description = Text(look="run-name"), Text(look="muted", sizing_mode="stretch_width", styles=theme.SHRINK)

    def draw(*_: object) -> None:
        title, experiment = follower.status.run.name, follower.experiment
        mark = {"border-left": f"6px solid {follower.colour}"}
        name.param.update(text=title, hint=f"The teacher's run: {title}", styles=mark)
        description.text = description.hint = description_of(experiment)

    follower.param.watch(draw, ["trainer", "revision", "colour"])
    draw()
    badge = Text(text="Following the teacher", look="badge accent", hint="You see the teacher's run as it happens.")
    brand = Text(text="Gradiator", look="brand")
    return pn.Row(brand, badge, name, description, sizing_mode="stretch_width", styles=theme.HEADER)


def ways_out(follower: Follower) -> list[Button]:
    copy = Button(
        follower.take_copy,
        label="Take my own copy",
        icon="call_split",
        hint="Go on from this batch by yourself. Nobody else sees your copy.",
        look="primary",
    )
    own = Button(
        lambda: follower.param.update(leaving_for=OWN_DESK), label="My runs", icon="person", hint="Go to your own runs."
    )
    return [copy, own]


def way_back(workbench: Workbench) -> Button:
    return Button(
        lambda: workbench.param.update(leaving_for=CLASS),
        label="Follow",
        icon="school",
        hint="Go back to the teacher's run. Your own runs are kept.",
        look="quiet accent",
    )
