"""`ClassLinks`: the two secrets of `gradiator --share`, and who a visitor is by them."""

import re
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from gradiator.data.downloads import home
from gradiator_app.sharing.access import Refusal, Visit
from gradiator_app.sharing.people import CLASS, OWN_DESK, TEACHER, TEACHERS_DESK, Person

KEY = "key"  # the argument of a link that holds its secret
BROWSER = "gradiator-browser"  # the cookie that tells one student from another
LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # a code is copied from a projector, so it has no i, l, o, 0 or 1
CLASS_GROUPS, TEACHER_GROUPS = 3, 7  # of four letters, which makes 59 and 138 bits


class NoLink(Refusal):
    title, asks_for_code = "This dashboard is for a class", True


@dataclass(frozen=True)
class ClassLinks:
    url: str  # at which the class reaches the server
    teacher_key: str
    class_key: str

    @classmethod
    def kept(cls, url: str, renew: bool = False) -> ClassLinks:
        """The secrets last from one start to the next, so that a class finds its way back after a restart."""
        path = home() / "class-links"
        keys = path.read_text(encoding="utf-8", errors="replace").split() if path.exists() and not renew else []
        if [len(_plain(key)) for key in keys] != [4 * TEACHER_GROUPS, 4 * CLASS_GROUPS]:
            keys = [_new_key(TEACHER_GROUPS), _new_key(CLASS_GROUPS)]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            path.write_text("\n".join(keys), encoding="utf-8")
        return cls(url, *keys)

    @property
    def keys(self) -> dict[str, str]:
        return {TEACHERS_DESK: self.teacher_key, CLASS: self.class_key}

    @property
    def for_teacher(self) -> str:
        return f"{self.url}?{KEY}={self.teacher_key}"

    @property
    def for_class(self) -> str:
        return f"{self.url}?{KEY}={self.class_key}"

    def opened_by(self, key: str) -> str:
        """The `?run=` that a link's secret leads to."""
        for run, secret in self.keys.items():
            if _same(key, secret):
                return run
        raise NoLink("That code is not this class's. Check it letter by letter, or ask the teacher for the link.")

    def admit(self, visit: Visit) -> Person:
        """Being on this machine counts for nothing here, since a reverse proxy is too."""
        origin = urlsplit(visit.headers.get("origin", self.url)).netloc.lower()
        if origin not in (visit.headers["host"].lower(), urlsplit(self.url).netloc.lower()):
            raise Refusal("Another site's page cannot use this dashboard.")
        teaches, attends = (_same(visit.cookie(cookie_for(run)), key) for run, key in self.keys.items())
        browser = visit.cookie(BROWSER)
        attends = attends and is_browser_name(browser)
        # A teacher who also opens the class link sees what the class sees, in that tab.
        if teaches and not (attends and visit.argument("run") in (CLASS, OWN_DESK)):
            return TEACHER
        if attends:
            return Person("student", browser)
        raise NoLink("Open the link that your teacher gave you, or type its code. Your browser must accept cookies.")


def cookie_for(run: str) -> str:
    return f"gradiator-{run}"


def is_browser_name(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{32}", text) is not None


def _new_key(groups: int) -> str:
    return "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(groups))


def _plain(key: str) -> str:
    """People type a code in capitals, or with spaces for its dashes."""
    return re.sub(r"[^a-z0-9]", "", key.lower())


def _same(given: str, key: str) -> bool:
    return secrets.compare_digest(_plain(given), _plain(key))
