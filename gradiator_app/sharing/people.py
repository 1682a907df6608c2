"""`Person`: whose runs these are."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gradiator.data.downloads import home

# The values of `?run=` on a server that several people use. They are no secrets: a cookie says who is asking.
CLASS, TEACHERS_DESK, OWN_DESK = "class", "teacher", "own"


def hashed(secret: str) -> str:
    """A folder's name, such that no address can name a path, and no path gives a secret away."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:32]


@dataclass(frozen=True)
class Person:
    """The owner sits at this machine, and is the teacher while it is shared. A user has signed in to Panel."""

    role: Literal["owner", "teacher", "student", "user"]
    name: str = ""

    @property
    def is_guest(self) -> bool:
        return self.role in ("student", "user")

    @property
    def folder(self) -> Path:
        return home() / "people" / hashed(f"{self.role} {self.name}") if self.is_guest else home()

    @property
    def only_desk(self) -> str:
        """The owner has a desk for each new tab. Anyone else has one, so that tabs buy no more of the server."""
        return OWN_DESK if self.is_guest else TEACHERS_DESK if self.role == "teacher" else ""


OWNER, TEACHER = Person("owner"), Person("teacher")
