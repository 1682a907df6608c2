"""A real server for a benchmark to visit."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator

GRADIATOR = ("-c", "from gradiator_app.cli import app; app()")


@contextlib.contextmanager
def started(*arguments: str) -> Iterator[tuple[subprocess.Popen, str]]:
    """Python with these arguments and an empty data folder, and the first address that it prints."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = os.environ | {"GRADIATOR_HOME": home}
        with subprocess.Popen(
            [sys.executable, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        ) as server:
            try:
                yield server, re.search(r"http://\S+", server.stdout.readline())[0]
            finally:
                server.kill()
