"""`Gate`: what the `gradiator` server does with each request, before it makes a session."""

import asyncio
import functools
import secrets
from typing import Any
from urllib.parse import urlencode, urlsplit

from bokeh.server.auth_provider import NullAuth
from tornado.web import Finish, RequestHandler
from tornado.websocket import WebSocketHandler

from gradiator_app.sharing import access
from gradiator_app.sharing.access import Refusal, Visit
from gradiator_app.sharing.class_links import BROWSER, KEY, ClassLinks, cookie_for, is_browser_name

BROWSER_DAYS = 365


class Gate(NullAuth):
    def __init__(self, links: ClassLinks | None) -> None:
        self._links = links
        self._line = asyncio.Lock()
        super().__init__()

    @property
    def get_user_async(self) -> Any:
        return self._let_in

    @property
    def login_url(self) -> Any:
        return "/"  # Bokeh requires one, but nobody is sent to it

    async def _let_in(self, handler: RequestHandler) -> str:
        """Returns a name, to which Panel binds the session."""
        visit = Visit.of(handler.request)
        try:
            if self._links and KEY in visit.arguments:
                _trade_key_for_cookies(handler, visit, self._links)
            person = self._links.admit(visit) if self._links else access.admit(visit)
        except Refusal as refusal:
            handler.set_status(refusal.status)
            raise Finish(refusal.page()) from None
        if person.is_guest and not isinstance(handler, WebSocketHandler):
            await self._wait_in_line()
        return visit.cookie(BROWSER) if self._links else person.role

    async def _wait_in_line(self) -> None:
        """A class arrives all at once. Building its pages together would take every thread that answers clicks."""
        request = asyncio.current_task()
        assert request
        await self._line.acquire()
        request.add_done_callback(lambda _: self._line.release())


def _trade_key_for_cookies(handler: RequestHandler, visit: Visit, links: ClassLinks) -> None:
    """The secret leaves the address at once, since a teacher's screen is on the projector."""
    run, url = links.opened_by(visit.argument(KEY)), urlsplit(links.url)
    keep = functools.partial(
        handler.set_cookie,
        path=url.path.rstrip("/") or "/",
        httponly=True,
        samesite="Lax",
        secure=url.scheme == "https",
    )
    browser = visit.cookie(BROWSER)
    keep(BROWSER, browser if is_browser_name(browser) else secrets.token_hex(16), expires_days=BROWSER_DAYS)
    keep(cookie_for(run), links.keys[run])
    rest = {name: value for name, value in visit.arguments.items() if name != KEY}
    handler.set_header("Cache-Control", "no-store")
    handler.set_header("Location", "?" + urlencode({"run": run} | rest))
    handler.set_status(303)
    raise Finish
