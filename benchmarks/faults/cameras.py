"""How soon each fault of a camera is reported, how soon the camera is back, and how soon SIGTERM ends the daemon."""

import signal
import time
from collections.abc import Callable
from functools import partial

from benchmarks.faults.site import Result, Site
from harness.servers import Daemon, MediaServer, damage, make_clip

OUTAGE_S = 15
"""Long enough for the backoff to reach its limit."""


def measure(site: Site) -> Result:
    clip = make_clip(site.folder / "pattern.mp4")
    blank = {
        state: make_clip(site.folder / f"{state}.mp4", f"color={colour}:size=160x120:rate=10")
        for state, colour in (("dark", "black"), ("covered", "gray"))
    }
    with MediaServer(site.folder, password="right") as server:
        url = server.publish("door", clip)
        with Daemon(site.folder, {"door": url}) as daemon:

            def seconds(act: Callable[[], object], state: str) -> float:
                before, began_s = daemon.latest(), time.monotonic()
                act()
                daemon.wait_for(state=state, after=before)
                return round(time.monotonic() - began_s, 1)

            def show(video: object) -> Callable[[], object]:
                return partial(server.publish, "door", video)

            def tell(number: int) -> Callable[[], object]:
                return lambda: server.process.send_signal(number)

            faults = {
                "dropped": (partial(server.unpublish, "door"), show(clip)),
                "frozen": (tell(signal.SIGSTOP), lambda: (tell(signal.SIGCONT)(), show(clip)())),
                "unreachable": (server.close, lambda: (server.start(), show(clip)())),
                "corrupt": (show(damage(clip, site.folder / "damaged.mp4")), show(clip)),
                **{state: (show(video), show(clip)) for state, video in blank.items()},
                "refused": (
                    partial(daemon.configure, {"door": server.url("door", "wrong")}),
                    partial(daemon.configure, {"door": url}),
                ),
            }
            daemon.wait_for(state="watching")
            reported_s, back_s = {}, {}
            for state, (spoil, mend) in faults.items():
                time.sleep(6)
                reported_s[state] = seconds(spoil, state)
                time.sleep(OUTAGE_S * site.scale)
                back_s[state] = seconds(mend, "watching")
            for state, number in (("crashed", signal.SIGKILL), ("hung", signal.SIGSTOP)):
                reported_s[state] = seconds(partial(daemon.worker("camera").send_signal, number), state)
                down = next(event for event in daemon.heard if getattr(event, "state", None) == state)
                back_s[state] = round(
                    (daemon.wait_for(state="watching", after=down).time - down.time).total_seconds(), 1
                )

            stops = {}
            for frozen in ("camera", "camera and its process"):
                tell(signal.SIGSTOP)()
                if frozen != "camera":
                    daemon.start().worker("camera").suspend()
                time.sleep(1)
                began_s = time.monotonic()
                stops[frozen] = {"exit": daemon.stop(), "seconds": round(time.monotonic() - began_s, 2)}
    held = max(*reported_s.values(), *back_s.values()) <= 10
    held &= all(stop["exit"] == 0 and stop["seconds"] <= 5 for stop in stops.values())
    return {"reported_s": reported_s, "back_s": back_s, "sigterm_with_frozen": stops}, held
