import pooch

from benchmarks.random_clicks import Monkey, offline


def test_random_clicks_raise_nothing(open_dashboard, monkeypatch, tmp_path):
    monkeypatch.setattr(pooch, "retrieve", offline)
    tab = open_dashboard("spiral")
    # Another experiment or a sweep could keep the cores busy into the next test.
    monkey = Monkey(tab.page, 0, tmp_path, avoid=("Experiment", "Start sweep"))
    done = [monkey.act(may_reload=False) for _ in range(30)]
    assert len(monkey.used) > 15 and not monkey.faults, done
