import gc
import re
import signal
import time
import urllib.error
import urllib.request
import weakref
from pathlib import Path

import pytest
from playwright.sync_api import expect

import gradiator_app
from gradiator.training.files.autosave import recent_runs
from gradiator_app import server as serving
from gradiator_app import session
from gradiator_app.runs.registry import RELEASE_AFTER_SECONDS, registry

READY = "document.documentElement.dataset.frame !== undefined"
PLOTS_FIT = """[...Bokeh.index.all_views()].filter((view) => view.frame)
    .every((view) => Math.abs(view.canvas_view.bbox.height - view.el.offsetHeight) < 3)"""


@pytest.mark.parametrize("size", [(1366, 768), (1920, 1080)])
def test_everything_fits_one_screen(open_dashboard, size):
    tab = open_dashboard("spiral", size=size)
    tab.page.wait_for_function(PLOTS_FIT)
    tab.button("Stop").click()
    tab.button("Summary").click()
    for name in ("Toggle theme", "Reset", "Extend", "Zoom out", "Close the inspector"):
        expect(tab.button(name)).to_be_in_viewport(ratio=1)
    for figure in tab.page.locator(".bk-Figure").all():
        expect(figure).to_be_in_viewport(ratio=0.99)
    assert tab.page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == list(size)


def test_a_closed_tabs_run_is_paused_and_then_freed(server, server_url, visit, monkeypatch, caplog):
    caplog.set_level("WARNING", "panel")  # pytest would keep Panel's debug records, which refer to the page
    made, usual = [], session.first_workbench

    def first_workbench():
        workbench = usual()
        workbench.trainer.set_end()
        made.extend([weakref.ref(workbench), weakref.ref(workbench.trainer.run)])
        return workbench

    monkeypatch.setattr(session, "first_workbench", first_workbench)
    page = visit(server_url)
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.get_by_text("batches/s")).to_be_visible()
    page.close()

    def eventually(condition):
        return any(condition() or time.sleep(0.5) for _ in range(20))

    def much_later():
        registry.look_after(time.monotonic() + RELEASE_AFTER_SECONDS + 1)
        return gc.collect() >= 0 and [each() for each in made] == [None, None]

    assert eventually(much_later)


def test_a_foreign_host_is_refused_before_any_run_is_made(server_url, monkeypatch):
    made = []
    monkeypatch.setattr(session, "first_workbench", lambda: made.append(1))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as refused:
        direct.open(urllib.request.Request(server_url, headers={"Host": "school.example"}))
    assert refused.value.code == 403 and "gradiator --share" in refused.value.read().decode()
    assert not made


def test_a_port_in_use_is_named(server):
    with pytest.raises(OSError, match=f"Port {server.port} cannot be used"):
        serving.listen(server.port)


def test_panel_serve_serves_the_same_app_from_any_folder_and_ctrl_c_saves(visit, serving_from):
    command = ["-m", "panel", "serve", str(Path(gradiator_app.__file__).parent), "--address", "127.0.0.1"]
    with serving_from(command) as (process, url):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError, match=r"403.*--share"):
            direct.open(urllib.request.Request(url, headers={"Host": "school.example"}))
        page = visit(url.replace("127.0.0.1", "localhost"))
        page.wait_for_function(READY)
        page.get_by_role("button", name="Step", exact=True).click()
        expect(page.get_by_text("Epoch 0 · Batch 1")).to_be_visible()
        page.get_by_role("button", name="Play", exact=True).click()
        shown = page.get_by_text(re.compile(r"^Epoch \d+ · Batch \d\d+$")).inner_text()
        page.close()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
        assert recent_runs()[0].batch >= int(shown.split()[-1])


def test_the_command_serves_and_the_page_says_when_it_has_gone(visit, serving_from):
    with serving_from(["-c", "from gradiator_app.cli import app; app()", "--no-browser"]) as (process, url):
        page = visit(url)
        page.wait_for_function(READY)
        page.evaluate("Promise.all([...document.fonts].map(font => font.load()))")  # while there is a server to ask
        expect(page.get_by_text("connection to Gradiator was lost")).to_be_hidden()
        page.route("**/bokeh.min.js", lambda route: route.fulfill(status=304))  # asking if it is back logs no error
        process.kill()
        expect(page.get_by_text("connection to Gradiator was lost")).to_be_visible()
