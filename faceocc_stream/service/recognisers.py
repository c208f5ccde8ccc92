"""The supervisor's side of the recognisers: enough of them on each machine that has cameras, each up to date."""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from faceocc_stream.config import Config
from faceocc_stream.service.gallery_feed import GalleryFeed
from faceocc_stream.service.keeper import Keeper, Surroundings
from faceocc_stream.service.messages import Door, GalleryNews, Loaded, Pulse, RecogniserJob, RecogniserStatus, Report
from faceocc_stream.service.placement import Machine, Needs

log = logging.getLogger(__name__)
CAMERAS_EACH = 8


class RecogniserKeeper(Keeper):
    role = "recogniser"

    def __init__(
        self, name: str, job: RecogniserJob, machine: Machine, around: Surroundings, feed: GalleryFeed
    ) -> None:
        super().__init__(name, job, Needs(machine=machine), around)
        self.door: Door | None = None
        self._feed = feed
        self._encoder = ""
        self._loaded = asyncio.Event()

    async def _accompany(self) -> None:
        await self._loaded.wait()
        revision, first = 0, True
        while self._orders is not None:
            changes = await self._feed.changes(self._encoder, revision) if self._feed.revision != revision else None
            complete = not (changes and changes.lacking)
            if complete or not first:  # better no answer at first than one from a part of the gallery
                self.order(GalleryNews(changes))
                await self._orders.join()
                first = False
            if changes and complete:
                revision = changes.revision
            await self._feed.wait(1)

    async def _hear(self, report: Report) -> None:
        match report:
            case Loaded():
                self._encoder = report.encoder
                self._loaded.set()
            case Door():
                self.door = report
                self._around.changed()
            case Pulse(status=RecogniserStatus() as status):
                self._around.metrics.looks.inc(status.looks)
                self._around.metrics.look_seconds.inc(status.seconds)
                self._around.metrics.held_revision.labels(self.role, self.name).set(status.revision)

    async def _lost(self, state: Literal["crashed", "hung"], reason: str) -> None:
        self.door = None
        self._loaded.clear()
        log.warning("recogniser %s is down: %s", self.name, reason)


class RecogniserPool:
    def __init__(self, around: Surroundings, feed: GalleryFeed) -> None:
        self.keepers: dict[tuple[Machine, int], RecogniserKeeper] = {}
        self._around = around
        self._feed = feed

    def staff(self, machines: Iterable[Machine], config: Config) -> dict[Machine, list[Door]]:
        """Start and stop recognisers to suit `machines`, one for each camera, and return those that are ready."""
        cameras = Counter(machines)
        wanted = [
            (machine, number)
            for machine, count in cameras.items()
            for number in range(config.recognisers or min(machine.cores, math.ceil(count / CAMERAS_EACH)))
        ]
        for key in self.keepers.keys() - set(wanted):
            self._around.tasks.create_task(self._retire(self.keepers.pop(key)))
        doors: dict[Machine, list[Door]] = {machine: [] for machine in cameras}
        for machine, number in wanted:
            if not (keeper := self.keepers.get((machine, number))):
                name, job = f"{machine.name}/{number + 1}", RecogniserJob(config.recognition)
                keeper = self.keepers[machine, number] = RecogniserKeeper(name, job, machine, self._around, self._feed)
            if keeper.door:
                doors[machine].append(keeper.door)
        self._around.metrics.recognisers.set(sum(map(len, doors.values())))
        return doors

    async def _retire(self, keeper: RecogniserKeeper) -> None:
        await keeper.stop()
        if all(other.name != keeper.name for other in self.keepers.values()):
            self._around.metrics.remove_process(keeper.role, keeper.name)
