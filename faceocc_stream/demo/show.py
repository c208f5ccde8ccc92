"""Runs the demonstration: the real commands, in a temporary folder, and a real subscriber."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from faceocc_stream import models
from faceocc_stream.client import OLDEST, Client
from faceocc_stream.demo import stage
from faceocc_stream.demo.picture import draw_picture
from faceocc_stream.errors import FaceoccError
from faceocc_stream.events import CameraEvent, IdentityRecognized, IdentityUnknown, TrackEvent
from faceocc_stream.media import orl
from faceocc_stream.net.ports import free_port
from faceocc_stream.settings.options import Recognition

ENROLLED, STRANGER = (5, 11, 9), 30
"""People of the ORL database. The enrolled are ones whom even the `classic` profile names reliably."""
PATIENCE_S = 180


def show(picture: Path, profile: str | None, say: Callable[[str], object]) -> None:
    recognition = _recognition(profile, say)
    with TemporaryDirectory(prefix="faceocc-demo-") as scratch:
        folder = Path(scratch)
        config, clip = folder / "config.toml", folder / "hall.mp4"
        config.write_text(f'[recognition]\nprofile = "{recognition.profile}"\n')
        cast = {f"Subject {person}": orl.photos(person) for person in ENROLLED}
        stage.write_gallery(folder / "people", {name: photos[1:] for name, photos in cast.items()})
        walkers = [*(photos[0] for photos in cast.values()), orl.photos(STRANGER)[0]]
        stage.record(clip, map(stage.railing, stage.walk(walkers)))

        options = ["--config", str(config), "--data", str(folder / "data")]
        with _faceocc(folder / "enroll.log", "enroll", *options, str(folder / "people")) as enrolment:
            if enrolment.wait():
                raise _failure(folder / "enroll.log")
        say(f"Enrolled {', '.join(cast)}. Other photos of them, then a stranger, now pass behind a railing.")
        events = []
        for event in _watch(clip, options, folder / "run.log"):
            say(_line(event))
            events.append(event)
        draw_picture(picture, clip, recognition, events)
    say(f"Saved {picture}")


def _recognition(profile: str | None, say: Callable[[str], object]) -> Recognition:
    if profile != "classic":
        folder = os.environ.get("FACEOCC_MODELS")
        neural = Recognition(models=Path(folder) if folder else None)
        try:
            models.require(neural)
        except models.ModelsUnavailable:
            if profile:
                raise
            say("YuNet and SFace are not at hand and could not be downloaded, so this runs the classic profile.")
        else:
            return neural
    return Recognition(profile="classic")


def _faceocc(log: Path, *arguments: str) -> "subprocess.Popen[bytes]":
    """Start a command, out of reach of the user's own settings."""
    kept = {
        key: value for key, value in os.environ.items() if key == "FACEOCC_MODELS" or not key.startswith("FACEOCC_")
    }
    with log.open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-m", "faceocc_stream", *arguments], env=kept, stdout=output, stderr=subprocess.STDOUT
        )


def _failure(log: Path) -> FaceoccError:
    lines = log.read_text(errors="replace").strip().splitlines()
    return FaceoccError(f"`faceocc {log.stem}` did not finish: {lines[-1] if lines else 'it gave no cause'}")


def _watch(clip: Path, options: list[str], log: Path) -> Iterator[TrackEvent]:
    """The track events that a subscriber receives while the daemon plays `clip`."""
    port = free_port(3)
    events, deadline = f"tcp://127.0.0.1:{port}", time.monotonic() + PATIENCE_S
    addresses = ["--events", events, "--http", f"127.0.0.1:{port + 2}"]
    with _faceocc(log, "run", *options, *addresses, "--camera", f"hall={clip}") as daemon:
        try:
            with Client(events, after=OLDEST) as client:
                while daemon.poll() is None and time.monotonic() < deadline:
                    event = client.receive(0.5)
                    if isinstance(event, TrackEvent):
                        yield event
                    elif isinstance(event, CameraEvent) and event.state == "ended":
                        return
            raise _failure(log)
        finally:
            daemon.terminate()


def _line(event: TrackEvent) -> str:
    who = getattr(event, "person", None) or getattr(event, "outcome", "")
    if isinstance(event, IdentityRecognized | IdentityUnknown):
        who = f"{who or 'nobody enrolled'} ({event.visible:.0%} of the face in this frame, {event.coverage:.0%} in all)"
    return f"{event.pts:6.1f} s  {event.type:<20} {who}".rstrip()
