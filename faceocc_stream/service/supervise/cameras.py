"""The supervisor's side of one camera."""

import asyncio
import logging
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from faceocc_stream.events import CameraEvent, CameraState
from faceocc_stream.service.placement.places import Needs
from faceocc_stream.service.protocol.messages import (
    CameraJob,
    CameraStatus,
    Condition,
    EventReport,
    Loaded,
    Pulse,
    RecogniserAddress,
    Recognisers,
    Report,
    Show,
    Shown,
)
from faceocc_stream.service.protocol.status import CameraSummary, Scene
from faceocc_stream.service.publish.recorder import Interrupt
from faceocc_stream.service.supervise.handle import HandleContext, WorkerHandle

log = logging.getLogger(__name__)


class CameraHandle(WorkerHandle):
    role = "camera"

    def __init__(self, job: CameraJob, needs: Needs, context: HandleContext) -> None:
        super().__init__(job.name, job, needs, context)
        self.plan = job, needs
        self.loaded = False
        self.state: CameraState = "starting"
        self._reason = "starting"
        self._since = datetime.now(UTC)
        self._addresses: list[RecogniserAddress] = []
        self._status: CameraStatus | None = None
        self._decoded: deque[int] = deque(maxlen=4)
        self._asked: dict[bool, asyncio.Future[Scene | None]] = {}
        context.metrics.add_camera(self.name)

    def summary(self) -> CameraSummary:
        status, decoded = self._status, tuple(self._decoded)
        return CameraSummary(
            name=self.name,
            address=str(self.plan[0].url),
            state=self.state,
            reason=self._reason,
            since=self._since,
            machine=self.machine.name if self.machine else "",
            size=status.size if status else None,
            frame_rate=sum(decoded) / max(1, len(decoded)),
            overloaded=bool(status and status.overloaded),
        )

    def use(self, addresses: list[RecogniserAddress]) -> None:
        if addresses != self._addresses and self.order(Recognisers(addresses)):
            self._addresses = addresses

    async def scene(self, picture: bool) -> Scene | None:
        """However many ask, one request at a time is on its way."""
        if picture not in self._asked:
            if not self.order(Show(picture)):
                return None
            self._asked[picture] = asyncio.get_running_loop().create_future()
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self._asked[picture]), 2)
        return None

    async def retire(self, state: Literal["removed", "stopped"], reason: str) -> None:
        await self.stop()
        await self._context.publisher.submit(Interrupt(self.name))
        await self._enter(state, reason)

    async def _accompany(self) -> None:
        pass  # a camera's worker needs nothing but its job and the recognisers' addresses

    async def _hear(self, report: Report) -> None:
        match report:
            case EventReport():
                await self._context.publisher.submit(report)
            case Condition():
                await self._enter(report.state, report.reason)
            case Pulse(status=CameraStatus() as status):
                self._take(status)
            case Shown():
                self._asked.pop(report.picture).set_result(report.scene)
            case Loaded():
                self.loaded = True
                self._context.changed()

    def _take(self, status: CameraStatus) -> None:
        if status.overloaded != bool(self._status and self._status.overloaded):
            news = "overloaded: analysis is thinning out" if status.overloaded else "no longer overloaded"
            log.warning("camera %s: %s", self.name, news, extra={"camera": self.name})
        self._status = status
        self._decoded.append(status.decoded)
        self._context.metrics.camera_status(self.name, status)

    async def _lost(self, state: Literal["crashed", "hung"], reason: str) -> None:
        self.loaded, self._addresses, self._status = False, [], None
        self._decoded.clear()
        self._asked.clear()
        await self._context.publisher.submit(Interrupt(self.name))
        await self._enter(state, reason)

    async def _no_room(self, reason: str) -> None:
        await super()._no_room(reason)
        await self._enter("no_room", reason)

    async def _enter(self, state: CameraState, reason: str) -> None:
        if (state, reason) == (self.state, self._reason):
            return
        self.state, self._reason, self._since = state, reason, datetime.now(UTC)
        level = logging.INFO if state in ("watching", "ended", "removed", "stopped") else logging.WARNING
        log.log(level, "camera %s is %s: %s", self.name, "up" if state == "watching" else "down", reason,
                extra={"camera": self.name})  # fmt: skip
        kind: Literal["camera.up", "camera.down"] = "camera.up" if state == "watching" else "camera.down"
        await self._context.publisher.submit(
            EventReport(CameraEvent(type=kind, camera=self.name, state=state, reason=reason))
        )
