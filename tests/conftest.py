"""What all the tests share: the devices, repeatable Hypothesis runs, and what to do where a tool is missing."""

import functools
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "gradiator",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("gradiator")


@functools.cache
def has_adapter():
    from gradiator.backends.wgpu.adapters import list_adapters

    return bool(list_adapters())


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium")
    return next(filter(None, map(shutil.which, names)), None)


# For each marker: what its tests need, how to look for it, and the Debian package that has it.
NEEDS = {
    "wgpu": ("a wgpu adapter", has_adapter, "mesa-vulkan-drivers"),
    "browser": ("Chromium", find_chromium, "chromium"),
}
MISSING = "Install it with: sudo apt-get install"


def pytest_configure(config):
    for marker, (what, _, _) in NEEDS.items():
        config.addinivalue_line("markers", f"{marker}: needs {what}")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker, (what, is_here, package) in NEEDS.items():
        if item.get_closest_marker(marker) and not is_here():
            reason = f"Needs {what}. {MISSING} {package}"
            if os.environ.get("CI") == "true":
                pytest.fail(reason, pytrace=False)
            pytest.skip(reason)


def pytest_terminal_summary(terminalreporter):
    """Name each test that was skipped for want of a tool, and end on the command that installs it."""
    skipped = {}
    for report in terminalreporter.stats.get("skipped", []):
        if MISSING in (reason := report.longrepr[2].removeprefix("Skipped: ")):
            skipped.setdefault(reason, []).append(report.nodeid)
    for reason, tests in skipped.items():
        terminalreporter.section(f"{len(tests)} skipped", yellow=True)
        terminalreporter.line("\n".join([*tests, reason]))


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """Autosaves stay out of the real data folder, even those of a run that outlives its test."""
    os.environ["GRADIATOR_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIATOR_HOME", str(tmp_path / "home"))


@pytest.fixture(params=["numpy", pytest.param("wgpu", marks=pytest.mark.wgpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def chromium_path():
    return find_chromium()
