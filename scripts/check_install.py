"""Install the last commit as a user would, from a wheel and from a git URL, and use it outside the checkout.

Run it with `make check-install`.
"""

import contextlib
import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
import tomllib
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def output_of(*command: str | Path, cwd: Path) -> str:
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    return subprocess.run(
        command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def check_files(clone: Path, site_packages: Path) -> None:
    """Catches a sub-package, or a kind of data file, that pyproject.toml does not list."""
    folders = tomllib.loads((clone / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["package-dir"]
    missing = [
        f"{folder}/{file}"
        for package, folder in folders.items()
        for file in output_of("git", "ls-files", cwd=clone / folder).splitlines()
        if not site_packages.joinpath(*package.split("."), file).is_file()
    ]
    if missing:
        sys.exit(f"Not installed, so add them under [tool.setuptools] in pyproject.toml: {', '.join(missing)}")


def check_serves(gradiator: Path, cwd: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command, log = [gradiator, "--no-browser", "--port", str(port)], cwd / "server.log"
    with log.open("wb") as output, subprocess.Popen(command, cwd=cwd, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 90
            while server.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            page = direct.open(f"http://localhost:{port}/", timeout=60).read().decode()
        finally:
            server.terminate()
            server.wait()
            print(printed := log.read_text("utf-8", errors="replace"), end="", flush=True)
    if "Traceback" in printed:  # a page that could not be built is still answered, with an apology
        sys.exit("The installed server raised an exception.")
    if '"root_ids":["' not in page:  # Bokeh's list of what the page holds
        sys.exit("The installed server answers with an empty page.")


def main(uv: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch, clone = Path(name), Path(name, "clone")
        output_of("git", "clone", "--quiet", ROOT, clone, cwd=scratch)
        output_of(uv, "build", "--quiet", "--out-dir", scratch, cwd=clone)
        for kind, source in {"wheel": next(scratch.glob("*.whl")), "git": f"git+{clone.as_uri()}"}.items():
            environment = scratch / kind
            output_of(uv, "venv", "--quiet", "--python", sys.executable, environment, cwd=scratch)
            output_of(uv, "pip", "install", "--quiet", "--python", environment, source, cwd=scratch)
            paths = sysconfig.get_paths("venv", {"base": str(environment)})
            gradiator = Path(paths["scripts"], "gradiator")
            check_files(clone, Path(paths["purelib"]))
            print(output_of(gradiator, "train", "mnist-cnn", "--steps", "50", cwd=scratch))
            check_serves(gradiator, scratch)
            print(f"The {kind} install holds every file, trains and serves.", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
