"""Serving the dashboard, for the `gradiator` command and for `show`."""

import asyncio
import contextlib
import functools
import logging
import signal
import socket
import threading
import webbrowser
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

from panel.io.server import Server, get_server

from gradiator_app import process, session
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.sharing.addresses import LOOPBACK, Sharing, announcement
from gradiator_app.sharing.class_links import ClassLinks
from gradiator_app.sharing.gate import Gate

USUAL_PORT = 5006
LOADING_SECONDS = 120  # a whole class may be fetching the page's scripts through one access point


def serve(
    port: int | None = None, open_browser: bool = True, lesson: Lesson | None = None, sharing: Sharing | None = None
) -> None:
    """Serve until Ctrl-C. With no port it takes 5006, or any free one if that is in use; 0 also means any."""
    process.use_one_heap()
    if sharing:
        port = _free_port(USUAL_PORT if port is None and sharing.url else port, sharing.address)
        links = ClassLinks.kept(sharing.urls(port)[0], renew=sharing.new_links)
        server = listen(port, lesson, links, sharing.address)
        url = links.for_teacher.replace(links.url, sharing.url_from_here(port))
        print(announcement(links, sharing, port), flush=True)
    else:
        server = listen(port, lesson)
        url = f"http://localhost:{server.port}/"
        print(f"Gradiator is at {url} (Ctrl-C stops it)", flush=True)
    if open_browser:
        webbrowser.open(url)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` saves the runs too
    with contextlib.suppress(KeyboardInterrupt):
        # Either loads the data and opens the device while the browser starts.
        if sharing:
            session.open_class(lesson)
        else:
            session.first_workbench().desk.rest()
        process.prepare()
        server.io_loop.start()


@functools.cache
def in_background(port: int | None) -> int:
    """Serve on a thread of its own until the program ends. Returns the port."""
    opened: Future[int] = Future()

    async def run() -> None:
        try:
            opened.set_result(listen(port).port or 0)
        except Exception as error:
            opened.set_exception(error)
        else:
            await asyncio.Event().wait()

    threading.Thread(target=lambda: asyncio.run(run()), name="gradiator-server", daemon=True).start()
    return opened.result()


def listen(
    port: int | None, lesson: Lesson | None = None, links: ClassLinks | None = None, address: str = LOOPBACK
) -> Server:
    """A server that answers as soon as this thread's event loop runs. With `links`, it is shared."""
    port = _free_port(port, address)
    options: dict[str, Any] = {"websocket_origin": [f"localhost:{port}", f"{LOOPBACK}:{port}"]}
    if links:
        # A class may know this machine by any name, so the gate checks the origin, and Bokeh need not warn of it.
        logging.getLogger("bokeh.server.util").setLevel(logging.ERROR)
        options = {"websocket_origin": ["*"], "prefix": urlsplit(links.url).path.rstrip("/")}
        options["unused_session_lifetime_milliseconds"] = 1000 * LOADING_SECONDS
    server = get_server(
        lambda: session.open_page(lesson, links),
        address=address,
        port=port,
        auth_provider=Gate(links),
        title="Gradiator",
        check_unused_sessions_milliseconds=500,
        **options,
    )
    server.start()
    return server


def _free_port(wanted: int | None, address: str) -> int:
    try:
        with socket.create_server((address, USUAL_PORT if wanted is None else wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        if wanted is None:
            return _free_port(0, address)
        advice = "Choose another with --port or port=." if wanted else "Give --address one of this computer's."
        what = f"Port {wanted}" if wanted else f"The address {address}"
        raise OSError(f"{what} cannot be used ({error.strerror}). {advice}") from error
