import json
import re
import urllib.error
import urllib.request
from pathlib import Path

from playwright.sync_api import expect

import gradiator_app
from gradiator import Experiment
from gradiator_app.links import to_link

SHARED = ["-c", "from gradiator_app.cli import app; app()", "--no-browser", "--share", "--address", "127.0.0.1"]
PANEL_SERVE = ["-m", "panel", "serve", str(Path(gradiator_app.__file__).parent), "--address", "127.0.0.1"]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SPIRAL = f"experiment={to_link(Experiment.load('spiral'))}"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_batch(batch, *pages):
    for page in pages:
        expect(page.get_by_text(f"After batch {batch}", exact=True)).to_be_visible()


def status_of(url):
    try:
        return DIRECT.open(url).status
    except urllib.error.HTTPError as refusal:
        return refusal.code


def test_a_student_follows_takes_a_copy_and_comes_back_to_it_after_a_dropped_connection(visit, serving_from):
    with serving_from(SHARED) as (process, teachers_link):
        class_link = re.search(r"http://\S+", process.stdout.readline())[0]
        address = class_link.partition("?")[0]
        assert [status_of(address + query) for query in ("", "?run=teacher", "?key=guess")] == [403] * 3
        teacher, student = visit(f"{teachers_link}&{SPIRAL}"), visit(class_link)
        press(teacher, "Step")
        expect_batch(1, teacher, student)
        assert "key" not in teacher.url + student.url
        expect(student.get_by_role("button", name="Step", exact=True)).to_have_count(0)

        press(student, "Take my own copy")
        press(student, "Step")
        expect_batch(2, student)
        expect_batch(1, teacher)

        student.evaluate("sockets[0].close()")
        expect(student.get_by_text("connection to Gradiator was lost")).to_be_visible()
        expect(student.get_by_text("connection to Gradiator was lost")).to_be_hidden()
        press(student, "Step")
        expect_batch(3, student)

        student.goto(f"{address}?run=teacher")  # which leads a student to the class's page
        expect(student.get_by_text("Following the teacher")).to_be_visible()
        for page in (teacher, student):
            page.close()


def test_panel_serve_lets_in_only_those_who_sign_in_each_to_their_own_runs(visit, serving_from, tmp_path):
    (users := tmp_path / "users.json").write_text(json.dumps({"first": "one", "second": "two"}))
    with serving_from([*PANEL_SERVE, "--basic-auth", str(users), "--cookie-secret", "s" * 32]) as (_, url):
        url = url.replace("127.0.0.1", "localhost")
        assert "/login" in DIRECT.open(url).url
        for name, password in (("first", "one"), ("second", "two")):
            page = visit(url, login={"username": name, "password": password})
            press(page, "Step")
            expect_batch(1, page)
            page.close()
