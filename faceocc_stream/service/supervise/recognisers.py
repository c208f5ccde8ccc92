"""The supervisor's side of the recognisers: enough of them on each machine that has cameras, each up to date."""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from faceocc_stream.service.placement.places import Machine, Needs
from faceocc_stream.service.protocol.messages import (
    GalleryNews,
    Loaded,
    Pulse,
    RecogniserAddress,
    RecogniserJob,
    RecogniserStatus,
    Report,
)
from faceocc_stream.service.supervise.gallery_feed import GalleryFeed
from faceocc_stream.service.supervise.handle import HandleContext, WorkerHandle
from faceocc_stream.settings.config import Config

log = logging.getLogger(__name__)
CAMERAS_EACH = 8


class RecogniserHandle(WorkerHandle):
    role = "recogniser"

    def __init__(
        self, name: str, job: RecogniserJob, machine: Machine, context: HandleContext, feed: GalleryFeed
    ) -> None:
        super().__init__(name, job, Needs(machine=machine), context)
        self.address: RecogniserAddress | None = None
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
            case RecogniserAddress():
                self.address = report
                self._context.changed()
            case Pulse(status=RecogniserStatus() as status):
                self._context.metrics.looks.inc(status.looks)
                self._context.metrics.look_seconds.inc(status.seconds)
                self._context.metrics.held_revision.labels(self.role, self.name).set(status.revision)

    async def _lost(self, state: Literal["crashed", "hung"], reason: str) -> None:
        self.address = None
        self._loaded.clear()
        log.warning("recogniser %s is down: %s", self.name, reason)


class RecogniserPool:
    def __init__(self, context: HandleContext, feed: GalleryFeed) -> None:
        self.handles: dict[tuple[Machine, int], RecogniserHandle] = {}
        self._context = context
        self._feed = feed

    def staff(self, machines: Iterable[Machine], config: Config) -> dict[Machine, list[RecogniserAddress]]:
        """Start and stop recognisers to suit `machines`, one for each camera, and return those that are ready."""
        cameras = Counter(machines)
        wanted = [
            (machine, number)
            for machine, count in cameras.items()
            for number in range(config.recognisers or min(machine.cores, math.ceil(count / CAMERAS_EACH)))
        ]
        for key in self.handles.keys() - set(wanted):
            self._context.tasks.create_task(self._retire(self.handles.pop(key)))
        addresses: dict[Machine, list[RecogniserAddress]] = {machine: [] for machine in cameras}
        for machine, number in wanted:
            if not (handle := self.handles.get((machine, number))):
                name, job = f"{machine.name}/{number + 1}", RecogniserJob(config.recognition)
                handle = self.handles[machine, number] = RecogniserHandle(name, job, machine, self._context, self._feed)
            if handle.address:
                addresses[machine].append(handle.address)
        self._context.metrics.recognisers.set(sum(map(len, addresses.values())))
        return addresses

    async def _retire(self, handle: RecogniserHandle) -> None:
        await handle.stop()
        if all(other.name != handle.name for other in self.handles.values()):
            self._context.metrics.remove_process(handle.role, handle.name)
