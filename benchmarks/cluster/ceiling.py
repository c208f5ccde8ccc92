"""One supervisor with a thousand simulated cameras: at a busy site's rate of events, and at more than it can take."""

import json
import sys
import time

import zmq

from benchmarks.cluster.cost import cpu_s
from benchmarks.faults.site import Result, Site
from harness.servers import Daemon

CAMERAS = 1000
RATES = {"busy_site": 0.3, "flat_out": 100}
"""Events a second from each camera. A person makes three, so 0.3 is one every ten seconds."""


def measure(site: Site, seconds: float) -> Result:
    figures = {name: _at_rate(site, rate, seconds / 3) for name, rate in RATES.items()}
    return figures, not any(one["lost"] for one in figures.values())


def _at_rate(site: Site, rate: float, seconds: float) -> dict[str, float]:
    cameras = {f"camera{number}": "rtsp://simulated.invalid" for number in range(CAMERAS)}
    prefix = [sys.executable, "-m", "benchmarks.cluster.simulated", str(rate)]
    with (
        Daemon(site.folder, cameras, prefix=prefix) as daemon,
        zmq.Context() as context,
        context.socket(zmq.SUB) as live,
    ):
        time.sleep(3)
        live.rcvhwm, live.rcvtimeo = 0, 60_000
        live.connect(daemon.events)
        live.subscribe(b"")
        supervisor, bodies = daemon.family()[0], [live.recv_multipart()[1]]
        began_s, used_s = time.monotonic(), -cpu_s([supervisor])[supervisor.pid]
        while (took_s := time.monotonic() - began_s) < seconds:
            bodies.append(live.recv_multipart()[1])
        used_s += cpu_s([supervisor])[supervisor.pid]
        began_s = time.monotonic()
        page = daemon.get("/metrics").content
        scrape_s, memory = time.monotonic() - began_s, supervisor.memory_info().rss
    seqs = [event["seq"] for event in map(json.loads, bodies) if event["type"] != "heartbeat"]
    return {
        "events_a_second": round(len(seqs) / took_s),
        "cores": round(used_s / took_s, 2),
        "lost": seqs[-1] - seqs[0] + 1 - len(seqs),
        "memory_mb": round(memory / 1e6),
        "scrape_s": round(scrape_s, 2),
        "series": page.count(b"\nfaceocc_"),
    }
