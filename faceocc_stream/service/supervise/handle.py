"""The supervisor's side of one worker: start it, listen to it, and start it again when it crashes or hangs."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import msgspec

from faceocc_stream.service.backoff import Backoff
from faceocc_stream.service.logs import scrub
from faceocc_stream.service.metrics import Metrics
from faceocc_stream.service.placement.places import Machine, Needs, Placement, WorkerLost
from faceocc_stream.service.protocol.messages import REPORTS, Failed, Message, Pulse, Report, Stop, Unframer, framed
from faceocc_stream.service.publish.publisher import Publisher

log = logging.getLogger(__name__)
SILENT_S = 8
"""A worker reports every second. One that is silent for this long is hung, or cut off."""
STOP_S = 2.0


@dataclass(frozen=True)
class HandleContext:
    """What every handle works with."""

    placement: Placement
    publisher: Publisher
    metrics: Metrics
    tasks: asyncio.TaskGroup
    changed: Callable[[], None]
    """Call it when a worker has moved, become ready or been lost."""


class _Hung(WorkerLost):
    pass


class _Refused(WorkerLost):
    """The worker cannot do its job as configured."""


def _decoded(body: bytes) -> Report:
    try:
        return REPORTS.decode(body)
    except msgspec.DecodeError as error:  # one worker's fault must not become every camera's
        raise WorkerLost(f"its process sent a malformed report: {str(error).splitlines()[0]}") from None


class WorkerHandle(ABC):
    role: ClassVar[str]

    def __init__(self, name: str, job: Message, needs: Needs, context: HandleContext) -> None:
        self.name = name
        self.machine: Machine | None = None
        self.refusal: str | None = None
        """Why the last worker could not do its job, if the operator can put that right."""
        self._job = job
        self._context = context
        self._place = context.placement.place(f"{self.role} {name}", needs)
        self._orders: asyncio.Queue[Message] | None = None
        self._silent_s: int | None = None
        self._stopping = False
        context.metrics.restarts.labels(self.role, name)
        self._task = context.tasks.create_task(self._keep())

    @abstractmethod
    async def _hear(self, report: Report) -> None: ...

    @abstractmethod
    async def _lost(self, state: Literal["crashed", "hung"], reason: str) -> None: ...

    @abstractmethod
    async def _accompany(self) -> None:
        """Runs from each worker's start, for as long as it lives."""

    async def _no_room(self, reason: str) -> None:
        self.machine = None
        self._context.changed()

    def order(self, order: Message) -> bool:
        """Send `order` to the present worker, if there is one."""
        if self._orders is not None:
            self._orders.put_nowait(order)
        return self._orders is not None

    async def stop(self, patience_s: float = STOP_S) -> None:
        """Give the worker a moment for its last events, then end it."""
        self._stopping = True
        if self.order(Stop()):
            await asyncio.wait([self._task], timeout=patience_s)
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _keep(self) -> None:
        backoff = Backoff(first_s=0.25, longest_s=30, steady_s=10)
        try:
            while True:
                began_s = time.monotonic()
                loss = await self._one_life()
                if self._stopping:
                    return
                self._place.kill()
                self.refusal = str(loss) if isinstance(loss, _Refused) else None
                self._context.metrics.restarts.labels(self.role, self.name).inc()
                await self._lost("hung" if isinstance(loss, _Hung) else "crashed", scrub(str(loss)))
                self._context.changed()
                await asyncio.sleep(backoff.wait_s(time.monotonic() - began_s))
        finally:
            self._place.release()

    async def _one_life(self) -> Exception:
        try:
            async with asyncio.TaskGroup() as tasks:
                self.machine = await self._place.start(self._no_room)
                self._orders = asyncio.Queue()
                self.order(self._job)
                for work in (self._send(self._orders), self._listen(), self._count_silence(), self._accompany()):
                    tasks.create_task(work)
                self._context.changed()
        except* WorkerLost as losses:
            loss = losses.exceptions[0]
        finally:
            self._orders = None
        return loss

    async def _send(self, orders: asyncio.Queue[Message]) -> None:
        while True:
            await self._place.write(framed(await orders.get()))
            orders.task_done()

    async def _listen(self) -> None:
        unframer = Unframer()
        while True:
            self._silent_s = 0
            chunk = await self._place.read()
            self._silent_s = None  # time spent waiting for the journal is not the worker's silence
            for report in map(_decoded, unframer.feed(chunk)):
                if isinstance(report, Failed):
                    if not report.traceback:
                        raise _Refused(report.reason)
                    log.error("%s %s failed:\n%s", self.role, self.name, report.traceback.rstrip())
                    raise WorkerLost(f"its process met {report.reason}")
                if isinstance(report, Pulse):
                    self._context.metrics.usage(self.role, self.name, report.usage)
                    if report.hung:
                        raise _Hung("its process hung")
                await self._hear(report)

    async def _count_silence(self) -> None:
        """Counts ticks and not time, so that a pause of the supervisor itself is held against nobody."""
        while True:
            await asyncio.sleep(1)
            if self._silent_s is not None:
                self._silent_s += 1
                if self._silent_s > SILENT_S:
                    raise _Hung("its process stopped answering")
