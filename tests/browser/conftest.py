"""Real Chromium against one real server, which runs in this process so that tests can see its side too.

    def test_something(open_dashboard):
        tab = open_dashboard("spiral")       # a preset, an Experiment or a Trainer; nothing for the default
        tab.button("Step").click()
        tab.expect_batch(1)
        assert tab.workbench.status.batch == 1

A test fails on any console error, any request that leaves the server, and any error that the server logs.
"""

import asyncio
import contextlib
import logging
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from gradiator import Experiment, Trainer
from gradiator_app import server as serving
from gradiator_app import session
from gradiator_app.runs.registry import registry
from gradiator_app.workbench import Workbench, trainer_for

PATIENCE = 30  # seconds; only a failing test waits this long
KEEP_SOCKETS = """
    window.sockets = []  // so that a test can drop the connection
    WebSocket = class extends WebSocket { constructor(...given) { sockets.push(super(...given)) } }
"""
expect.set_options(timeout=PATIENCE * 1000)


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)


@dataclass
class Tab:
    page: Page
    workbench: Workbench  # to read; change it through the page

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def expect_batch(self, batch):
        expect(self.page.get_by_text(re.compile(rf"^Epoch \d+ · Batch {batch}$"))).to_be_visible()

    def expect_state(self, state):
        expect(self.page.get_by_role("status").filter(has_text=re.compile(f"^{state}$"))).to_be_visible()

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "The condition never held."
            self.page.wait_for_timeout(25)


@pytest.fixture(scope="session")
def server():
    started = Future()

    async def run():
        server, done = serving.listen(0), Future()
        started.set_result((server, done))
        await asyncio.wrap_future(done)
        server.stop()

    thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
    thread.start()
    server, done = started.result(PATIENCE)
    yield server
    done.set_result(None)
    thread.join(PATIENCE)


@pytest.fixture(scope="session")
def server_url(server):
    return f"http://127.0.0.1:{server.port}/"


@pytest.fixture
def serving_from(tmp_path):
    """Runs Python with arguments that make it serve, on a loopback port of our choice. Gives its first address."""

    @contextlib.contextmanager
    def serving_from(command):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen([sys.executable, *command, "--port", str(port)], cwd=tmp_path, **streams) as process:
            try:
                yield process, next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))
            finally:
                process.kill()

    return serving_from


@pytest.fixture(scope="session")
def browser(chromium_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens an address in a page that may talk to that server alone, and may log no error."""
    faults, contexts = [], []

    def visit(url, size=(1366, 768), login=None):
        origin = re.match(r"http://[^/]+/", url)[0]
        contexts.append(browser.new_context(viewport={"width": size[0], "height": size[1]}))
        page = contexts[-1].new_page()
        page.route(
            re.compile(f"^(?!{re.escape(origin)})https?:"),
            lambda route: (faults.append(f"Outside request: {route.request.url}"), route.abort()),
        )
        page.on("console", lambda said: said.type == "error" and faults.append(f"{said.text} {said.location['url']}"))
        page.on("pageerror", lambda error: faults.append(f"{error}\n{error.stack}"))
        if login:  # not through Panel's own form, which fetches a font
            page.request.post(f"{origin}login", form=login, max_redirects=0)
        page.add_init_script(KEEP_SOCKETS)
        page.goto(url)
        return page

    yield visit
    seen = list(faults)
    for context in contexts:
        context.close()
    registry.close()  # or a run that was left playing would slow the next tests down
    assert not seen


@pytest.fixture
def open_dashboard(server_url, visit, monkeypatch, caplog):
    """Opens the dashboard and returns its `Tab`, once the page is up."""
    usual = session.first_workbench

    def open_dashboard(start=None, size=(1366, 768), dark=False):
        start = Experiment.load(start) if isinstance(start, str) else start
        if isinstance(start, Experiment):
            start = trainer_for(start)
        workbench = Workbench(start) if isinstance(start, Trainer) else usual()
        monkeypatch.setattr(session, "first_workbench", lambda: workbench)
        page = visit(server_url + ("?theme=dark" if dark else ""), size)
        page.wait_for_function("document.documentElement.dataset.frame > 0 && Bokeh.index.roots[0].is_idle")
        expect(page.locator("#loader")).to_be_hidden()
        return Tab(page, workbench)

    yield open_dashboard
    assert not [record.getMessage() for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
