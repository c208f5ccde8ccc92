"""Times the commands as users call them."""

import json
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from benchmarks.bench import weather
from benchmarks.yardstick import Yardstick, people_of, table
from harness.servers import FACEOCC, make_clip

HALLS = ("empty", "doorway", "far", "crowd", "portal", "wide-foliage")


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    output: str


def timed(*arguments: object) -> Cost:
    def cpu_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu_before, began = cpu_s(), time.perf_counter()
    done = subprocess.run([*FACEOCC, *map(str, arguments)], capture_output=True, text=True, check=True)
    return Cost(cpu_s() - cpu_before, time.perf_counter() - began, done.stdout)


def _seconds(video: Path) -> float:
    with av.open(str(video)) as container:
        return container.duration / av.time_base


def scenes(yardstick: Yardstick) -> None:
    videos = [*map(yardstick.scene, HALLS), *(weather.render(yardstick, name) for name in weather.EFFECTS)]
    data = yardstick.gallery(yardstick.out / "people")
    moment = make_clip(yardstick.out / "moment.mp4", "color=size=64x64:rate=5", 1)
    start_s = min(timed("scan", "--data", data, moment).cpu_s for _ in range(3))

    def row(video: Path) -> list[object]:
        scan, peer = (
            timed("scan", "--data", yardstick.gallery(people_of(video)), video),
            yardstick.baseline("cost", video),
        )
        cost = (scan.cpu_s - start_s) / _seconds(video)
        score = yardstick.score(video, map(json.loads, scan.output.splitlines()))
        ratios = f"{cost:.3f}", f"{cost / peer['decode']:.2f}", f"{cost / peer['gated']:.2f}"
        result = score["tracks"], score["named_pct"] or "", score["misnamed"] + score["strangers_named"]
        return [f"`{video.stem}`", peer["decode"], peer["gated"], *ratios, *result]

    header = "Scene", "Decoding", "Gated baseline", "faceocc", "To decoding", "To gated", "Tracks", "Named, %", "Wrong"
    table("CPU seconds for each second of video, by `faceocc scan` without its start", header, map(row, videos))


def commands(yardstick: Yardstick) -> None:
    short, long, people = yardstick.scene("live"), yardstick.scene("doorway"), yardstick.out / "people"
    with TemporaryDirectory() as scratch:
        small, large = (("--data", Path(scratch, name)) for name in ("small", "large"))
        one = min(people.iterdir())
        calls = {
            "`--help`": ("--help",),
            "`enroll`, 2 photos": ("enroll", *small, "--name", "One", one),
            "`enroll`, 220 photos, one process": ("enroll", "--data", Path(scratch, "serial"), "--jobs", 1, people),
            "`enroll`, 220 photos": ("enroll", *large, people),
            "`enroll`, the same again": ("enroll", *large, people),
            "`people`": ("people", *large),
            "`scan`, 2 minutes of 480x270": ("scan", *large, short),
            "`scan`, 1 minute of 1080p": ("scan", *large, long),
            "`scan`, 4 files of the same": ("scan", *large, *[long] * 4),
            "`backup`": ("backup", *large, Path(scratch, "copy.db")),
            "`forget`": ("forget", *large, one.name),
        }
        costs = ((label, timed(*call)) for label, call in calls.items())
        rows = ([label, f"{cost.wall_s:.2f}", f"{cost.cpu_s / cost.wall_s:.1f}"] for label, cost in costs)
        table("Commands", ("Command", "Seconds", "Cores busy"), rows)
