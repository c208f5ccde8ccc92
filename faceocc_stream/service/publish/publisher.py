"""The one road that events take: into the journal, then out of the PUB socket, and later back by replay."""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, ParamSpec, TypeVar

import msgspec
from ulid import ULID

from faceocc_stream.events import BaseEvent, Heartbeat, Position
from faceocc_stream.net import tokens
from faceocc_stream.service import systemd
from faceocc_stream.service.metrics import Metrics
from faceocc_stream.service.protocol.messages import EventReport
from faceocc_stream.service.publish.database_watch import DatabaseWatch
from faceocc_stream.service.publish.recorder import Interrupt, JournalBusy, Recorder
from faceocc_stream.service.publish.sockets import EventSockets
from faceocc_stream.settings.config import Config
from faceocc_stream.store import database
from faceocc_stream.store.folder.claim import Claim

log = logging.getLogger(__name__)
HEARTBEAT_S = 2.0
MAX_BATCH = 500
MAX_QUEUED = 10_000
"""Beyond this, cameras wait, and drop frames."""
_P = ParamSpec("_P")
_T = TypeVar("_T")


class ReplayRequest(msgspec.Struct):
    token: str = ""
    epoch: str = ""
    seq: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 0
    last_s: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = None


class Publisher:
    def __init__(
        self, config: Config, sockets: EventSockets, metrics: Metrics, claim: Claim, watch: DatabaseWatch
    ) -> None:
        self.lost = asyncio.Event()
        """Set once the database has been moved or replaced."""
        self._sockets, self._metrics, self._claim, self._watch = sockets, metrics, claim, watch
        self._data, self._loop = config.data, asyncio.get_running_loop()
        self._connection = database.connect(config.data)
        self.recorder = Recorder(self._connection, config, claim.notes)
        watch.begin(self._connection)
        self._connection.execute("PRAGMA busy_timeout = 500")  # from here on, heartbeats go out between tries
        self._thread = ThreadPoolExecutor(1, "journal")  # so that a slow disk never stalls the loop
        self._queue: asyncio.Queue[EventReport | Interrupt | asyncio.Event] = asyncio.Queue(MAX_QUEUED)
        self._queue.put_nowait(Interrupt(None))  # whatever the last run left open
        self._busy_since_s: float | None = None
        self._heartbeat_due_s = 0.0

    @property
    def fault(self) -> str | None:
        if self._busy_since_s and time.monotonic() - self._busy_since_s > 5:
            return "another program has locked the database, and events are waiting"
        return (cause := self.recorder.fault) and f"cannot journal: {cause}"

    async def submit(self, item: EventReport | Interrupt) -> None:
        await self._queue.put(item)

    async def drain(self) -> None:
        """Wait until all that was submitted before now is published."""
        reached = asyncio.Event()
        await self._queue.put(reached)
        await reached.wait()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        try:
            self._guarded(self.recorder.close)
            self._watch.finish(self._connection)
        finally:
            self._connection.close()

    async def publish(self) -> None:
        while True:
            batch = [await self._queue.get()]
            batch += (self._queue.get_nowait() for _ in range(min(self._queue.qsize(), MAX_BATCH)))
            for one in await self._record([item for item in batch if not isinstance(item, asyncio.Event)]):
                await self._send(one.event)
                self._metrics.published(one)
            await self._beat()
            for item in batch:
                if isinstance(item, asyncio.Event):
                    item.set()

    async def tidy(self) -> None:
        while True:
            while await self._in_thread(self.recorder.tidy):
                await asyncio.sleep(0.05)
            self._metrics.journal_bytes.set(await self._in_thread(self.recorder.size_bytes))
            self._metrics.journal_up.set(not self.fault)
            if self._queue.empty():
                self._queue.put_nowait(asyncio.Event())  # wakes `publish`, for a heartbeat
            await asyncio.sleep(HEARTBEAT_S)

    async def replay(self) -> None:
        while True:
            *route, body = await self._sockets.replay.recv_multipart()
            await self._sockets.replay.send_multipart([*route, await self._in_thread(self._answer, body)])

    async def _record(self, items: list[EventReport | Interrupt]) -> list[EventReport]:
        while items:
            try:
                recorded = await self._in_thread(self.recorder.record, items)
            except JournalBusy:
                self._busy_since_s = self._busy_since_s or time.monotonic()
                await self._beat()
            else:
                self._busy_since_s = None
                return recorded
        return []

    async def _beat(self) -> None:
        """Only between batches, so that the head is the last event published."""
        if time.monotonic() >= self._heartbeat_due_s:
            self._heartbeat_due_s = time.monotonic() + 0.9 * HEARTBEAT_S
            epoch, seq = await self._in_thread(self.recorder.head)
            await self._send(Heartbeat(epoch=epoch, seq=seq))
            systemd.notify("WATCHDOG=1")

    async def _send(self, event: BaseEvent) -> None:
        await self._sockets.events.send_multipart([event.topic.encode(), event.to_json().encode()])

    def _answer(self, body: bytes) -> bytes:
        try:
            request = msgspec.json.decode(body, type=ReplayRequest)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return json.dumps({"error": "bad_request", "message": str(error)}).encode()
        if not tokens.role_of(self._data, request.token):
            path = str(tokens.token_path(self._data, "read"))
            return json.dumps(
                {"error": "denied", "message": "replay needs the read token", "token_file": path}
            ).encode()
        if request.last_s is None:
            page = self.recorder.after(Position(request.epoch, request.seq))
        else:
            page = self.recorder.after(Position(str(ULID.from_timestamp(time.time() - request.last_s)), 0))
        events = [msgspec.Raw(event.to_json().encode()) for event in page.events]
        missed = page.missed if request.last_s is None else 0
        return msgspec.json.encode({"events": events, "missed": missed, **page.position._asdict()})

    async def _in_thread(self, work: Callable[_P, _T], *arguments: _P.args, **named: _P.kwargs) -> _T:
        return await asyncio.wrap_future(self._thread.submit(self._guarded, partial(work, *arguments, **named)))

    def _guarded(self, work: Callable[[], _T]) -> _T:
        """Nothing is written to a database that has gone, and nothing is published before the notes have it."""
        if not self._watch.lost and not self._watch.check():
            self.recorder.detach()
            self._loop.call_soon_threadsafe(self.lost.set)
        try:
            return work()
        finally:
            self._claim.save()
