"""The examples in docs/python.md run, and their own assertions hold."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_python_reference_runs():
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(compile("\n".join(blocks), PAGE.name, "exec"), names)
    assert names["trainer"].state == "finished"
