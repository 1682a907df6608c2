import base64

import pytest

from gradiator_app.runs.uploads import MOST_FILE_BYTES
from tests.app.views.test_sidebar import fields, settle, sidebar_on
from tests.engine.data.test_samples import FILES
from tests.engine.data.test_tables import written


@pytest.fixture
def sidebar():
    sidebar = sidebar_on("spiral")
    sidebar.answers = []
    sidebar.data.upload._send_msg = sidebar.answers.append
    return sidebar


def ask(sidebar, action, **content):
    """The server's answer, once it has come."""
    sidebar.answers.clear()
    sidebar.data.upload.receive({"do": action, **content})
    if job := sidebar.data.upload._job:
        job.result(30)
    settle(sidebar.workbench)
    return sidebar.answers[-1] if sidebar.answers else None


def upload(sidebar, name, content):
    for start, chunk in ((0, content[:50]), (50, content[50:])):
        answer = ask(sidebar, "chunk", name=name, size=len(content), start=start, content=base64.b64encode(chunk))
    return answer


@pytest.mark.parametrize(("name", "content"), [("pets.zip", FILES["pets.zip"]), ("a.txt", b"to be " * 200)], ids=[0, 1])
def test_images_and_text_start_a_run_that_suits_them(sidebar, name, content):
    assert upload(sidebar, name, content)["problem"] == ""
    ask(sidebar, "start")
    assert sidebar.workbench.status.run.data.name == name


def test_a_table_stays_at_hand_for_the_sidebar(sidebar):
    upload(sidebar, "homes.csv", written().encode())
    ask(sidebar, "choose", choices={"target": "size", "test": 0.1})
    ask(sidebar, "start")
    sidebar.data.edit("data.validation", 0.5)
    settle(sidebar.workbench)
    run = sidebar.workbench.status.run
    assert (run.data.target.column, run.data.size("validation"), run.data.size("test")) == ("size", 15, 3)
    assert run.summary()["test loss"] == run.evaluate("test")["loss"]
    offered = dict(fields(sidebar.data.form)["Dataset"]["options"])
    assert "penguins" in offered and "cifar-10" not in offered


def test_what_is_refused_starts_nothing(sidebar, tmp_path):
    before = sidebar.workbench.status.run
    too_large = ask(sidebar, "chunk", name="a.csv", size=MOST_FILE_BYTES + 1, start=0, content="")
    assert "too large" in too_large["problem"]
    assert "grew" in ask(sidebar, "chunk", name="a.csv", size=1, start=0, content=base64.b64encode(b"ab"))["problem"]
    (path := tmp_path / "homes.csv").write_text(written(), encoding="utf-8")
    assert ask(sidebar, "download", name=str(path)) is None
    assert "is empty" in ask(sidebar, "chunk", name=str(path), size=0, start=0, content="")["problem"]
    upload(sidebar, "homes.csv", written().encode())
    assert "no column 'cost'" in ask(sidebar, "choose", choices={"target": "cost"})["problem"]
    ask(sidebar, "start")
    assert sidebar.workbench.status.run is before
