"""Keeps the right cameras and recognisers running, and is what the console sees (`DaemonStatus`)."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

import psutil

from faceocc_stream.errors import FaceoccError
from faceocc_stream.service.metrics import Metrics
from faceocc_stream.service.placement.places import Placement
from faceocc_stream.service.protocol.status import CameraSummary, Scene
from faceocc_stream.service.protocol.usage import Usage, UsageMeter
from faceocc_stream.service.publish.publisher import Publisher
from faceocc_stream.service.supervise.cameras import CameraHandle
from faceocc_stream.service.supervise.gallery_feed import GalleryFeed
from faceocc_stream.service.supervise.handle import HandleContext
from faceocc_stream.service.supervise.recognisers import RecogniserPool
from faceocc_stream.service.supervise.reloading import SettingsSource
from faceocc_stream.service.supervise.settings import Settings
from faceocc_stream.settings.config import Config

log = logging.getLogger(__name__)
START_S = 30.0
"""After this long the daemon counts as started, whatever is still loading."""


class Supervisor:
    def __init__(
        self,
        settings: Settings,
        placement: Placement,
        publisher: Publisher,
        feed: GalleryFeed,
        metrics: Metrics,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._settings = settings
        self._feed = feed
        self._changed = asyncio.Event()
        self._settled = asyncio.Event()
        self._context = HandleContext(placement, publisher, metrics, tasks, self._changed.set)
        self._pool = RecogniserPool(self._context, feed)
        self._cameras = {name: CameraHandle(*plan, self._context) for name, plan in settings.plans.items()}
        self._unserved: list[str] = []
        self._refused_config: str | None = None
        metrics.watch_cameras(self.cameras)

    @property
    def config(self) -> Config:
        return self._settings.config

    def cameras(self) -> list[CameraSummary]:
        return [handle.summary() for handle in list(self._cameras.values())]

    async def scene(self, camera: str, *, picture: bool) -> Scene | None:
        if camera not in self._cameras or not (scene := await self._cameras[camera].scene(picture)):
            return None
        names = await self._feed.names() if any(track.person for track in scene.tracks) else frozenset()
        gone = "named as someone who is no longer enrolled under that name"
        tracks = [
            replace(track, person=None, outcome="unknown", reason=gone)
            if track.person and track.person not in names
            else track
            for track in scene.tracks
        ]
        return replace(scene, tracks=tracks)

    def faults(self) -> list[str]:
        """What keeps the daemon from doing its work, cameras apart."""
        unserved = (f"no recogniser is ready on {machine}" for machine in self._unserved)
        return [fault for fault in (self._context.publisher.fault, self._feed.fault, *unserved) if fault]

    def problems(self) -> list[str]:
        problems = self.faults()
        if damage := self._context.publisher.recorder.damage:
            problems.append(f"the journal: {damage}")
        if self._refused_config:
            problems.append(f"the changed configuration was refused: {self._refused_config}")
        if self._settings.pending:
            problems.append(f"changes to {', '.join(self._settings.pending)} wait for a restart")
        return problems

    def gallery_changed(self) -> None:
        self._feed.poke()

    async def started(self) -> None:
        """Wait until every worker has loaded. On one machine, a worker that cannot is the daemon's own failure."""
        self._changed.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._settled.wait(), START_S)
        if not self.config.ray and (refusal := self._refusal()):
            raise FaceoccError(refusal)

    async def staff(self) -> None:
        """Give each machine's cameras that machine's recognisers."""
        while await self._changed.wait():
            self._changed.clear()
            cameras = self._cameras.values()
            addresses = self._pool.staff((camera.machine for camera in cameras if camera.machine), self.config)
            for camera in cameras:
                camera.use(addresses[camera.machine] if camera.machine else [])
            self._unserved = [machine.name for machine, ready in addresses.items() if not ready]
            loaded = all(camera.loaded or camera.state == "no_room" for camera in cameras)
            if (loaded and not self._unserved) or (not self.config.ray and self._refusal()):
                self._settled.set()
            await asyncio.sleep(len(cameras) / 2000)  # a large site's changes come in crowds

    async def follow(self, source: SettingsSource, asked: asyncio.Event) -> None:
        """Take up the configuration whenever its file changes, or `asked` is set."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(asked.wait(), 0.5)
            if not (source.changed() or asked.is_set()):
                continue
            asked.clear()
            try:
                settings = await asyncio.to_thread(lambda: Settings.of(source.load(), self._settings))
            except FaceoccError as error:
                self._refused_config = str(error)
                log.error("the changed configuration is refused, and the old one stays: %s", error)
            else:
                self._refused_config = None
                await self._apply(settings)
            self._context.metrics.config_ok.set(not self._refused_config)

    async def meter(self) -> None:
        """Count this process, and its helpers such as the fork server. Workers report for themselves."""
        me, meters = psutil.Process(), dict[psutil.Process, UsageMeter]()
        while True:
            meters = {process: meters.get(process) or UsageMeter(process) for process in (me, *me.children())}
            usages = [meter.read() for meter in meters.values()]
            self._context.metrics.usage("supervisor", "supervisor", usages[0])
            self._context.metrics.usage("supervisor", "helpers", sum(usages[1:], Usage(0, 0)))
            await asyncio.sleep(5)

    async def stop(self) -> None:
        """Stop the cameras, and submit their last events."""
        await asyncio.gather(*(camera.retire("stopped", "the daemon is stopping") for camera in self._cameras.values()))

    async def abandon(self) -> None:
        """End every worker that is left, without waiting for it."""
        await asyncio.gather(*(one.stop(0) for one in (*self._cameras.values(), *self._pool.handles.values())))

    def _refusal(self) -> str | None:
        return next(
            (one.refusal for one in (*self._cameras.values(), *self._pool.handles.values()) if one.refusal), None
        )

    async def _apply(self, settings: Settings) -> None:
        self._settings, self._context.publisher.recorder.config = settings, settings.config
        stale = [camera for name, camera in self._cameras.items() if settings.plans.get(name) != camera.plan]
        await asyncio.gather(
            *(
                camera.retire("stopped", "its settings changed")
                if camera.name in settings.plans
                else camera.retire("removed", "it was taken out of the configuration")
                for camera in stale
            )
        )
        await self._context.publisher.drain()  # their last events still count in metrics that are about to go
        before, self._cameras = self._cameras, {}
        for name, plan in settings.plans.items():
            old = before.pop(name, None)
            self._cameras[name] = old if old and old.plan == plan else CameraHandle(*plan, self._context)
            self._cameras[name].machine = old.machine if old else None  # so that its recogniser is kept meanwhile
        for name in before:
            self._context.metrics.remove_camera(name)
            self._context.metrics.remove_process("camera", name)
        self._changed.set()
        waiting = f"; changes to {', '.join(settings.pending)} wait for a restart" if settings.pending else ""
        log.log(logging.WARNING if waiting else logging.INFO, "the configuration is reloaded%s", waiting)
