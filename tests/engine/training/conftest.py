import pytest


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Autosaves stay out of the real data folder."""
    monkeypatch.setenv("GRADIATOR_HOME", str(tmp_path / "home"))
