"""The real supervisor, journal and sockets, with workers that only pretend. Their small cost counts against it.

python -m benchmarks.cluster.simulated EVENTS_A_SECOND_FROM_EACH_CAMERA ... CONFIG_FILE
"""

import asyncio
import random
import sys
import time
from collections import Counter
from pathlib import Path

from ulid import ULID

from faceocc_stream.daemon.run import run
from faceocc_stream.events import IdentityRecognized, TrackEnded, TrackStarted
from faceocc_stream.service.placement.places import Machine, Needs, NoRoom, WorkerLost
from faceocc_stream.service.protocol import messages
from faceocc_stream.service.protocol.messages import framed
from faceocc_stream.service.protocol.usage import Usage
from faceocc_stream.service.supervise.reloading import SettingsSource
from faceocc_stream.store import database
from faceocc_stream.store.gallery import Gallery, Person
from faceocc_stream.tracking.stats import Stats

MACHINES = [Machine(str(number), f"worker{number}", 16) for number in range(16)]
_TRACK = "0" * 26


class SimulatedPlace:
    def __init__(self, title: str, needs: Needs, person: Person, encoder: str, rate: float) -> None:
        role, _, name = title.partition(" ")
        self._machine = needs.machine or random.choice(MACHINES)
        self._rate = rate if role == "camera" else 0
        where = {"camera": name, "pts": 1.0, "track": _TRACK, "box": (400, 200, 90, 117)}
        who = {"person": person.name, "person_id": person.person_id}
        evidence = {"score": 0.7, "visible": 0.8, "coverage": 0.9, "frames": 9}
        story = (
            TrackStarted(**where),
            IdentityRecognized(**where, **who, **evidence),
            TrackEnded(**where, **who, outcome="recognized"),
        )
        self._story = [framed(messages.EventReport(event, 0.0)) for event in story]
        stats = Stats(3, dict.fromkeys(("detect", "stitch", "recover", "identify"), 0.01), Counter(misaligned=1))
        camera = messages.CameraStatus(
            25, {"overload": 0, "backlog": 0, "corrupt": 0}, 0.01, False, (1920, 1080), [stats] * 2
        )
        status = camera if role == "camera" else messages.RecogniserStatus(1, 0.01, 2)
        self._pulse = framed(messages.Pulse(Usage(0.1, 10**8), False, status))
        ready = messages.Condition("watching", "") if role == "camera" else messages.RecogniserAddress(name, b"")
        self._greeting = framed(messages.Loaded(encoder)) + framed(ready)
        self._untold: list[bytes] = []
        self._pulse_due_s = time.monotonic() + random.random()
        self._event_due_s = time.monotonic() + (random.expovariate(self._rate) if self._rate else float("inf"))
        self._stopped = False

    async def start(self, no_room: NoRoom) -> Machine:
        return self._machine

    async def read(self) -> bytes:
        if greeting := self._greeting:
            self._greeting = b""
            return greeting
        await asyncio.sleep(max(0, min(self._pulse_due_s, self._event_due_s) - time.monotonic()))
        if self._stopped:
            raise WorkerLost("stopped")
        if self._pulse_due_s <= self._event_due_s:
            self._pulse_due_s += 1
            return self._pulse
        self._event_due_s += random.expovariate(self._rate)
        if not self._untold:
            track = str(ULID()).encode()
            self._untold = [message.replace(_TRACK.encode(), track) for message in self._story]
        return self._untold.pop(0)

    async def write(self, data: bytes) -> None:
        self._stopped |= data == framed(messages.Stop())

    def kill(self) -> None:
        pass

    release = kill


class SimulatedPlacement:
    def __init__(self, data: Path, rate: float) -> None:
        with database.opened(data) as connection:
            [(encoder,)] = connection.execute("SELECT DISTINCT encoder FROM features")
            self._details = Gallery(connection).people()[0], encoder, rate

    def place(self, title: str, needs: Needs) -> SimulatedPlace:
        return SimulatedPlace(title, needs, *self._details)

    def close(self) -> None:
        pass


if __name__ == "__main__":
    source = SettingsSource(Path(sys.argv[-1]), {})
    config = source.load()
    run(config, source, SimulatedPlacement(config.data, float(sys.argv[1])))
