"""What conftest.py does on a machine without a tool that some tests need."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("ci", "code", "outcome"), [("", 0, "1 passed, 1 skipped"), ("true", 1, "1 passed, 1 error")])
def test_a_test_without_its_browser_is_named_and_fails_only_in_ci(tmp_path, ci, code, outcome):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_some.py").write_text(
        "import pytest\n@pytest.mark.browser\ndef test_page(): pass\ndef test_engine(): pass"
    )
    environment = {**os.environ, "PATH": "", "CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == code
    for words in (outcome, "test_some.py::test_page", "sudo apt-get install chromium"):
        assert words in result.stdout
