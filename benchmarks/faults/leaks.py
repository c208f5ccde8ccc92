"""Memory, descriptors and threads, over many reconnects and over a long run."""

import re
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.faults.site import Result, Site
from harness.servers import Daemon, MediaServer, make_clip, running

CAMERAS = ("north", "east", "south", "west")


class Holdings(NamedTuple):
    memory_mb: float
    descriptors: int
    threads: int


def holdings(daemon: Daemon) -> Holdings:
    """Memory is anonymous PSS: the share of library pages depends on what else runs, and would only dilute a leak."""
    family = list(filter(running, daemon.family()))
    rollups = "".join(Path(f"/proc/{process.pid}/smaps_rollup").read_text() for process in family)
    memory_mb = sum(map(int, re.findall(r"Pss_Anon: +(\d+)", rollups))) * 1024 / 1e6
    return Holdings(memory_mb, sum(one.num_fds() for one in family), sum(one.num_threads() for one in family))


def growth(daemon: Daemon, samples: list[Holdings]) -> Result:
    """The first ninth is warm-up. The next ninth is compared with the last, by their medians."""
    ninth = max(1, len(samples) // 9)
    early, late = (
        Holdings(*map(median, zip(*part, strict=True))) for part in (samples[ninth : 2 * ninth], samples[-ninth:])
    )
    figures = {key: [round(getattr(early, key), 1), round(getattr(late, key), 1)] for key in Holdings._fields}
    grown_pct, restarts = 100 * (late.memory_mb / early.memory_mb - 1), daemon.metric("restarts_total")
    daemon.finish()
    held = grown_pct < 5 and late.descriptors <= early.descriptors and late.threads <= early.threads and not restarts
    return {
        **figures,
        "memory_growth_pct": round(grown_pct, 2),
        "restarts": restarts,
        "events": len(daemon.heard),
    }, held


def reconnects(site: Site) -> Result:
    clip = make_clip(site.folder / "pattern.mp4", "testsrc2=size=640x360:rate=10")
    rounds, samples = round(50 * site.scale), []
    with MediaServer(site.folder) as server:
        cameras = {name: server.publish(name, clip) for name in CAMERAS}
        with Daemon(site.folder, cameras) as daemon:
            ups = {name: daemon.wait_for(type="camera.up", camera=name) for name in CAMERAS}
            for _ in range(rounds):
                for name in CAMERAS:
                    server.publish(name, clip)  # which first ends the stream that was there
                ups = {name: daemon.wait_for(type="camera.up", camera=name, after=ups[name]) for name in CAMERAS}
                time.sleep(1)
                samples.append(holdings(daemon))
            figures, held = growth(daemon, samples)
    return {"reconnects": sum(event.type == "camera.up" for event in daemon.heard) - len(CAMERAS), **figures}, held


def soak(site: Site) -> Result:
    minutes, samples = 45 * site.scale, []
    with MediaServer(site.folder) as server:
        cameras = {name: server.publish(name, site.clip, start_s=2 * number) for number, name in enumerate(CAMERAS)}
        with Daemon(site.folder, cameras, cooldown_s=60) as daemon:
            end_s = time.monotonic() + 60 * minutes
            while time.monotonic() < end_s:
                time.sleep(15)
                daemon.fetch()
                samples.append(holdings(daemon))
                daemon.get("/metrics").raise_for_status()
            figures, held = growth(daemon, samples)
    names = sum(event.type == "identity.recognized" for event in daemon.heard)
    return {"minutes": minutes, "names": names, **figures}, held and names > 0
