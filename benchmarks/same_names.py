"""python -m benchmarks.same_names SCENES: does `run`, over RTSP, name the same people as `scan` does in the file?"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from harness.servers import Daemon, MediaServer, faceocc, ffmpeg, make_clip


@click.command()
@click.argument("scenes", type=click.Path(exists=True, path_type=Path))
@click.option("--scene", default="clear")
@click.option("--seconds", default=180)
def main(scenes: Path, scene: str, seconds: int) -> None:
    """SCENES is a folder that the yardstick has rendered. Exits 1 if the two differ by more than one person."""
    with tempfile.TemporaryDirectory() as name, MediaServer(name) as server:
        data, clip = Path(name, "data"), Path(name, "clip.mp4")
        subprocess.run(ffmpeg("-i", scenes / f"{scene}.mp4", "-t", seconds, "-c", "copy", clip), check=True)
        faceocc("enroll", "--data", data, scenes / "people")
        events = map(json.loads, faceocc("scan", "--data", data, clip, check=True).stdout.splitlines())
        scanned = {event["person"] for event in events if event["type"] == "identity.recognized"}
        with Daemon(name, {"door": server.publish("door", make_clip(Path(name, "before.mp4")))}) as daemon:
            ready = daemon.wait_for(state="watching")  # so that nobody passes while it is still starting
            server.publish("door", clip, loop=False)
            daemon.wait_for(
                state="dropped", after=daemon.wait_for(state="watching", after=ready), patience_s=seconds + 60
            )
            watched = {event.person for event in daemon.heard if event.type == "identity.recognized"}
            dropped = daemon.metric("frames_dropped_total") / daemon.metric("frames_decoded_total")
            quick = daemon.metric("event_latency_seconds_bucket", le="0.3") / daemon.metric(
                "event_latency_seconds_count"
            )
    figures = {"scan": len(scanned), "run": len(watched), "differ": sorted(scanned ^ watched)}
    click.echo(
        json.dumps({**figures, "dropped_pct": round(100 * dropped, 1), "within_300_ms_pct": round(100 * quick, 1)})
    )
    sys.exit(len(scanned ^ watched) > 1)


if __name__ == "__main__":
    main()
