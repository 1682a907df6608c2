"""A class on one `gradiator --share` server, on loopback: following the teacher, or each training a run of their own.

python -m benchmarks.classroom follow [--people 30] [--experiment spiral]
python -m benchmarks.classroom train [--people 25] [--experiment spiral]
"""

import argparse
import asyncio
import random
import re
import statistics
import time

import psutil

from benchmarks.server import GRADIATOR, started
from benchmarks.visitors import Visitor
from gradiator import Experiment
from gradiator_app.links import to_link

SHARED = (*GRADIATOR, "--share", "--address", "127.0.0.1", "--no-browser")
SECONDS, TRIES = 10, 10


def report(name: str, figures: list[float]) -> None:
    print(f"{name:46} median {statistics.median(figures):7.1f}   from {min(figures):7.1f} to {max(figures):7.1f}")


def endless(name: str) -> str:
    """The argument of a link to a preset that does not finish while it is being measured."""
    experiment = Experiment.load(name)
    experiment.batches = 1_000_000
    return f"&experiment={to_link(experiment)}"


async def joined(links: list[str]) -> list[Visitor]:
    start = time.perf_counter()
    visitors = await asyncio.gather(*(Visitor().open(link) for link in links))
    for visitor in visitors:
        await visitor.until(lambda visitor=visitor: visitor.says("Ready|Running"))
    print(f"{len(links)} joined at once in {time.perf_counter() - start:.1f} s")
    return visitors


async def watch(visitors: list[Visitor]) -> None:
    before, speeds = [(each.pictures, each.received) for each in visitors], []
    for _ in range(SECONDS):
        await asyncio.sleep(1)
        speeds.append([each.speed for each in visitors])
    after = [(each.pictures, each.received) for each in visitors]
    speeds = [statistics.mean(each) for each in zip(*speeds, strict=True)]
    rates = [[(b - a) / SECONDS for a, b in zip(*pair, strict=True)] for pair in zip(before, after, strict=True)]
    report("Frames a second, the teacher", [rates[0][0]])
    report("Frames a second, each student", [each[0] for each in rates[1:]])
    report("Mbit a second, each student", [each[1] * 8e-6 for each in rates[1:]])
    report("Batches a second, the teacher", speeds[:1])
    report("Batches a second, each student", speeds[1:])


async def milliseconds_until(visitor: Visitor, state: str) -> float:
    return 1000 * await visitor.until(lambda: visitor.says(state))


async def follow(teacher: Visitor, class_link: str, people: int, experiment: str) -> None:
    everyone = [teacher, *await joined([class_link] * people)]
    teacher.use("Play")
    await asyncio.sleep(3)
    await watch(everyone)
    waits = []
    for _ in range(TRIES):
        teacher.use("Pause")
        waits.append(await asyncio.gather(*(milliseconds_until(each, "Paused") for each in everyone)))
        await asyncio.sleep(1)
        teacher.use("Play")
        await asyncio.sleep(1.5 + random.random())
    report("Pause shown to the teacher, ms", [each[0] for each in waits])
    report("Pause shown to the last follower, ms", [max(each) for each in waits])


async def train(teacher: Visitor, class_link: str, people: int, experiment: str) -> None:
    students = await joined([class_link + endless(experiment)] * people)
    for each in (teacher, *students):
        each.use("Play")
    await asyncio.sleep(5)
    await watch([teacher, *students])
    waits: dict[str, list[float]] = {"Pause": [], "Step": [], "Play": []}

    async def click(student: Visitor) -> None:
        for _ in range(3):
            await asyncio.sleep(1 + 8 * random.random())
            student.use("Pause")
            waits["Pause"].append(await milliseconds_until(student, "Paused"))
            await asyncio.sleep(0.5)
            drawn = f"After batch {student.batch + 1:,}"
            student.use("Step")
            waits["Step"].append(await milliseconds_until(student, drawn))
            await student.until(lambda: student.offers("Play"))
            student.use("Play")
            waits["Play"].append(await milliseconds_until(student, "Running"))

    await asyncio.gather(*map(click, students))
    for name, figures in waits.items():
        report(f"{name} {'drawn' if name == 'Step' else 'shown'}, ms, over {len(figures)} clicks", figures)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["follow", "train"])
    parser.add_argument("--people", type=int)
    parser.add_argument("--experiment", default="spiral")
    options = parser.parse_args()
    random.seed(0)
    scene, people = (follow, 30) if options.what == "follow" else (train, 25)
    with started(*SHARED) as (server, teachers_link):
        class_link = re.search(r"http://\S+", server.stdout.readline())[0]
        teacher = await Visitor().open(teachers_link + endless(options.experiment))
        await teacher.until(lambda: teacher.says("Ready"))
        await scene(teacher, class_link, options.people or people, options.experiment)
        print(f"The server holds {psutil.Process(server.pid).memory_info().rss / 2**20:,.0f} MiB")


if __name__ == "__main__":
    asyncio.run(main())
