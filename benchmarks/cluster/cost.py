"""The same streams, watched at the same time by a local daemon and by one on Ray, so that both meet the same load."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.faults.site import Result, Site
from harness import machines
from harness.servers import Daemon, MediaServer

CAMERAS = 3


def cpu_s(processes: Iterable[psutil.Process]) -> dict[int, float]:
    """By each process's own CPU clock, which is far finer than the ticks in /proc."""
    seconds = {}
    for process in processes:
        with suppress(OSError):
            seconds[process.pid] = time.clock_gettime(~process.pid << 3 | 2)
    return seconds


def cores(groups: dict[str, list[psutil.Process]], seconds: float) -> dict[str, float]:
    before, began_s = {name: cpu_s(group) for name, group in groups.items()}, time.monotonic()
    time.sleep(seconds)
    after, seconds = {name: cpu_s(group) for name, group in groups.items()}, time.monotonic() - began_s
    return {name: sum(now - before[name][pid] for pid, now in after[name].items()) / seconds for name in groups}


def measure(site: Site, clip: Path | None, seconds: float) -> Result:
    clip = clip or site.full_hd()
    shutil.copytree(site.data, site.folder / "local" / "data")
    with machines.cluster(site.folder) as cluster, MediaServer(site.folder, host=machines.CAMERAS) as server:
        [worker] = cluster.add("north")
        with (
            Daemon(site.folder / "local") as local,
            Daemon(site.folder, flags=["--ray", machines.ADDRESS], env=cluster.env) as on_ray,
        ):

            def load(for_s: float) -> dict[str, float]:
                ray = {"supervisor": on_ray.family(), "head": cluster.head_processes(), "worker": worker.processes()}
                return cores({"local": local.family(), "local_supervisor": local.family()[:1], **ray}, for_s)

            time.sleep(10)
            idle = load(seconds / 3)
            cameras = {f"door{n}": server.publish(f"door{n}", clip, start_s=3 * n) for n in range(CAMERAS)}
            for daemon in (local, on_ray):
                daemon.configure(cameras)
                for name in cameras:
                    daemon.wait_for(camera=name, state="watching")
            time.sleep(20)
            busy = load(seconds)
            dropped = [
                round(100 * one.metric("frames_dropped_total") / one.metric("frames_decoded_total"), 1)
                for one in (local, on_ray)
            ]
            on_ray.stop()
    each = {name: (busy[name] - idle[name]) / CAMERAS for name in busy}
    on_ray_each = each["supervisor"] + each["head"] + each["worker"]
    more_pct = 100 * (on_ray_each / each["local"] - 1)
    figures = {
        "cores_each_camera": {"local": round(each["local"], 4), "ray": round(on_ray_each, 4)},
        "more_pct": round(more_pct, 1),
        "of_which": {name: round(each[name], 5) for name in ("local_supervisor", "supervisor", "head", "worker")},
        "cores_with_no_camera": {name: round(idle[name], 4) for name in ("local", "supervisor", "head", "worker")},
        "frames_dropped_pct": dropped,
    }
    return figures, more_pct <= 15 and max(dropped) < 5  # a saturated machine measures nothing
