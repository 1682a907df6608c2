"""What is left of tabs that were opened, trained in and closed; and what a frozen tab is sent.

python -m benchmarks.tabs [--tabs 200] [--at-once 1] [--share]
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import threading

import psutil

from benchmarks.server import started
from benchmarks.visitors import Visitor

WARM_UP, FROZEN_SECONDS = 8, 20
SETTLING_SECONDS = 20


def serve() -> None:
    """The `gradiator` command, which also answers each line of its input with what it holds."""
    from gradiator.backends import get_backend
    from gradiator_app.cli import app

    def answer() -> None:
        for _ in sys.stdin:
            process, usage = psutil.Process(), get_backend("auto").usage()
            held = {"threads": process.num_threads(), "buffers": usage.buffers, "buffer MiB": usage.nbytes / 2**20}
            print(json.dumps(held | {"memory MiB": process.memory_info().rss / 2**20}), flush=True)

    threading.Thread(target=answer, daemon=True).start()
    app()


def held_by(server: subprocess.Popen) -> dict[str, float]:
    print(file=server.stdin, flush=True)
    return json.loads(next(line for line in server.stdout if line.startswith("{")))


def report(name: str, held: dict[str, float]) -> None:
    print(f"{name:28}", "  ".join(f"{what} {amount:7,.0f}" for what, amount in held.items()), flush=True)


async def visit(url: str, count: int, at_once: int) -> None:
    async def one_after_another(count: int) -> None:
        for _ in range(count):
            visitor = await Visitor().open(url)
            visitor.use("Step")
            await visitor.until(lambda visitor=visitor: visitor.says("After batch 1"))
            visitor.close()

    await asyncio.gather(*(one_after_another(count // at_once) for _ in range(at_once)))


async def freeze(url: str) -> None:
    visitor = await Visitor().open(url)
    visitor.use("Speed", "10")
    visitor.use("Play")
    await visitor.until(lambda: visitor.batch > 10)
    visitor.is_painting, frames, batch = False, visitor.frames, visitor.batch
    await asyncio.sleep(FROZEN_SECONDS)
    print(f"A tab frozen for {FROZEN_SECONDS} s was sent {visitor.frames - frames} frames")
    frames = visitor.frames
    visitor.thaw()
    seconds = await visitor.until(lambda: visitor.frames > frames)
    print(f"Its next frame came {1000 * seconds:.0f} ms after it thawed, {visitor.batch - batch} batches on")
    visitor.close()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tabs", type=int, default=200)
    parser.add_argument("--at-once", type=int, default=1)
    parser.add_argument("--share", action="store_true", help="each tab is another student's, with a run of their own")
    options = parser.parse_args()
    sharing = ("--share", "--address", "127.0.0.1") * options.share
    with started("-c", "from benchmarks.tabs import serve; serve()", "--no-browser", *sharing) as (server, url):
        if options.share:
            url = re.search(r"http://\S+", server.stdout.readline())[0] + "&run=own"
        for name, count in (("The start", WARM_UP), ("The end", options.tabs)):
            await visit(url, count, options.at_once)
            report(f"{count} tabs have just closed", held_by(server))
            await asyncio.sleep(SETTLING_SECONDS)
            report(name, held_by(server))
        await freeze(url)


if __name__ == "__main__":
    asyncio.run(main())
