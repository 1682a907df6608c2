import numpy as np
import pooch
import pytest

import gradiator as gr
from benchmarks.random_clicks import Monkey
from benchmarks.strict_server import is_meant, offline
from gradiator_app.lessons.lesson import blaming
from gradiator_app.views.gradients import GradientsView


def test_random_clicks_raise_nothing_and_a_broken_view_is_noticed(open_dashboard, monkeypatch, tmp_path):
    monkeypatch.setattr(pooch, "retrieve", offline)
    tab = open_dashboard("spiral")
    with monkeypatch.context() as broken:
        broken.setattr(GradientsView, "draw", lambda *_: [][0])
        tab.button("Gradients").click()
        witness = Monkey(tab.page, 0, tmp_path)
        tab.wait_until(lambda: witness.look() and witness.faults)
        tab.button("Network").click()
    # Another experiment or a sweep could keep the cores busy into the next test.
    monkey = Monkey(tab.page, 0, tmp_path, avoid=("Experiment", "Start sweep"))
    monkey.notices = witness.notices
    done = [monkey.act(may_reload=False) for _ in range(15)]
    assert len(monkey.used) > 5 and not monkey.faults, done


@pytest.mark.parametrize(
    ("fail", "meant"),
    [
        (lambda: gr.Experiment.load("no such preset"), True),
        (lambda: np.zeros(2) + np.zeros(3), False),
        (blaming("fork")(lambda: len(None)), False),
    ],
)
def test_a_refusal_is_told_from_a_slip(fail, meant):
    with pytest.raises(ValueError) as caught:
        fail()
    assert is_meant(caught.value) == meant
