"""Serving the dashboard on this machine, for the `gradiator` command and for `show`."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import signal
import socket
import threading
import webbrowser
from concurrent.futures import Future

from panel.io.server import Server, get_server

from gradiator_app import process
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.session import first_workbench, open_page

ADDRESS = "127.0.0.1"
USUAL_PORT = 5006


def serve(port: int | None = None, open_browser: bool = True, lesson: Lesson | None = None) -> None:
    """Serve until Ctrl-C. With no port it takes 5006, or any free one if that is in use; 0 also means any."""
    server = listen(port, lesson)
    url = f"http://localhost:{server.port}/"
    print(f"Gradiator is at {url} (Ctrl-C stops it)", flush=True)
    if open_browser:
        webbrowser.open(url)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` saves the runs too
    with contextlib.suppress(KeyboardInterrupt):
        first_workbench().desk.rest()  # loads the data and opens the device while the browser starts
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


def listen(port: int | None, lesson: Lesson | None = None) -> Server:
    """A server that answers as soon as this thread's event loop runs."""
    port = _free_port(port)
    server = get_server(
        lambda: open_page(lesson),
        address=ADDRESS,
        port=port,
        websocket_origin=[f"localhost:{port}", f"{ADDRESS}:{port}"],
        title="Gradiator",
        check_unused_sessions_milliseconds=2000,
    )
    server.start()
    return server


def _free_port(wanted: int | None) -> int:
    try:
        with socket.create_server((ADDRESS, USUAL_PORT if wanted is None else wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        if wanted is None:
            return _free_port(0)
        raise OSError(
            f"Port {wanted} cannot be used ({error.strerror}). Choose another with --port or port=."
        ) from error
