"""Loads the daemon with cameras over RTSP, on loopback."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.bench.commands import timed
from benchmarks.yardstick import Yardstick, table
from harness.servers import Daemon, MediaServer, until

LOOP_S, VISIT_S = 60, 12
"""The length of `doorway`, and the time from one of its visitors to the next."""


def _names(events: list[dict]) -> set[str]:
    return {one["person"] for one in events if one["type"] == "identity.recognized"}


def _scanned(video: Path, data: Path) -> list[dict]:
    return [json.loads(line) for line in timed("scan", "--data", data, video).output.splitlines()]


def _heard(daemon: Daemon) -> list:
    """Every event up to now. One `fetch` may stop between two pages of replay."""
    now = datetime.now(UTC)
    until(lambda: daemon.fetch() and daemon.heard[-1].time > now)
    return daemon.heard


def _load(video: Path, data: Path, count: int, expected: set[str]) -> dict[str, float]:
    """Watch `count` copies of a looping video, out of step, for one whole loop after they have all connected."""
    with TemporaryDirectory() as scratch, MediaServer(scratch) as server:
        urls = {}
        for number in range(count):  # each starts later than the last; seeking would upset FFmpeg's pace as it loops
            urls[f"c{number}"] = server.publish(f"c{number}", video)
            time.sleep(VISIT_S / count)
        until(lambda: server.log().count("is publishing") >= count)
        began = time.monotonic()
        with Daemon(scratch, urls, data=data) as daemon:
            ready_s = time.monotonic() - began
            until(lambda: daemon.metric("camera_up") == count)
            time.sleep(5)

            def counters() -> Counter[str]:
                return Counter(
                    events=daemon.metric("event_latency_seconds_count"),
                    prompt=daemon.metric("event_latency_seconds_bucket", le="0.3"),
                    dropped=daemon.metric("frames_dropped_total", reason="backlog"),
                    cpu_s=sum(sum(process.cpu_times()[:2]) for process in daemon.family()),
                )

            before, skip, backlog_s, began = counters(), len(_heard(daemon)), 0.0, time.monotonic()
            while (elapsed_s := time.monotonic() - began) < LOOP_S + 5:
                time.sleep(2)
                backlog_s = max(backlog_s, daemon.metric("decode_backlog_seconds") / count)
            during, heard = counters() - before, [event.model_dump() for event in _heard(daemon)[skip:]]
            megabytes = sum(process.memory_full_info().pss for process in daemon.family()) / 1e6
    same = sum(_names([one for one in heard if one.get("camera") == name]) == expected for name in urls)
    return {
        "ready_s": ready_s,
        "cpu": during["cpu_s"] / elapsed_s / count,
        "backlog_s": backlog_s,
        "dropped": during["dropped"],
        "prompt": during["prompt"] / during["events"],
        "same": same,
        "megabytes": megabytes,
    }


def cameras(yardstick: Yardstick) -> None:
    video = yardstick.scene("doorway")
    data, cores = yardstick.gallery(yardstick.out / "people"), len(os.sched_getaffinity(0))
    expected, peer = _names(_scanned(video, data)), yardstick.baseline("cost", video)

    def rows() -> Iterator[list[object]]:
        for count in (1, *range(5 * cores, 100 * cores, 3)):
            load = _load(video, data, count, expected)
            costs = f"{load['ready_s']:.1f}", f"{load['cpu']:.3f}", f"{load['megabytes']:.0f}"
            yield [count, *costs, f"{load['backlog_s']:.2f}", load["dropped"], f"{load['prompt']:.1%}", load["same"]]
            if load["dropped"] or load["prompt"] < 0.95 or load["same"] < count:
                return

    header = "Cameras", "Ready, s", "CPU a camera", "PSS, MB", "Mean backlog at its worst, s", "Frames skipped"
    title = f"`doorway` over RTSP on {cores} cores, which also serve the streams"
    table(title, (*header, "Events within 300 ms", "Cameras with scan's names"), rows())
    click.echo(f"\nThe baseline's cost, {peer['baseline']}, allows {int(cores / peer['baseline'])} cameras.")
