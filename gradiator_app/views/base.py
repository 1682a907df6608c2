"""What the page expects of a view that shows the inside of the run."""

from collections.abc import Callable
from typing import Any, ClassVar

import panel as pn

from gradiator import Run


class LiveView(pn.viewable.Viewer):
    """The page pulls: while a view is visible, it is asked again whenever the run or its query has changed."""

    title: ClassVar[str]

    @classmethod
    def is_made_for(cls, run: Run) -> bool | None:
        """None for a view of any run. Otherwise its tab is only there for such a run, which opens on it."""
        return None

    def query(self) -> Callable[[Run], Any]:
        """What to read from the run, as a frozen dataclass. It is called on the training thread, between batches."""
        raise NotImplementedError

    def framing(self) -> object:
        """What else the drawing depends on, such as its size. The view is drawn again when that changes."""
        return None

    def draw(self, answer: Any) -> None:
        """Draw what the query returned. This runs on the server's event loop, with updates held."""
        raise NotImplementedError

    def place(self) -> object:
        """Where in the view a teacher is, for the class's tabs to `go_to`. None if there is nowhere to go."""
        return None

    def go_to(self, place: Any) -> None:
        raise NotImplementedError

    def on_key(self, key: str) -> bool:
        """Take over one of the page's shortcuts, such as "ArrowLeft", while visible. True if the key was used."""
        return False
