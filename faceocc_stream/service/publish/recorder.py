"""Numbers events and writes them to the journal, before anyone hears of them. For use by one thread."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from ulid import ULID

from faceocc_stream.events import BaseEvent, Position, TrackEvent
from faceocc_stream.service.protocol.messages import EventReport
from faceocc_stream.service.publish.cooldown import Cooldown
from faceocc_stream.service.publish.open_tracks import OpenTracks, with_present_name
from faceocc_stream.settings.config import Config
from faceocc_stream.store import journal, snapshots
from faceocc_stream.store.database import transaction
from faceocc_stream.store.journal import Page

log = logging.getLogger(__name__)
MAX_HELD = 20_000
"""Events kept in memory while the disk is full."""


class JournalBusy(Exception):
    """Another process holds the database. Nothing was done: try again."""


@dataclass(frozen=True)
class Interrupt:
    """End the open tracks of this camera, or of all."""

    camera: str | None


@dataclass
class _Outage:
    cause: str
    head: Position
    held: deque[BaseEvent]


class Recorder:
    def __init__(self, connection: sqlite3.Connection, config: Config) -> None:
        self.config = config
        self._connection = connection
        self._name_of = partial(journal.name_of, connection)
        self._outage: _Outage | None = None
        self._open_tracks = OpenTracks(journal.open_tracks(connection))
        self._cooldown = Cooldown()
        if not journal.head(connection).epoch:
            journal.start_epoch(connection)
        if longest_s := max(map(self._cooldown_s, config.cameras), default=0):
            since = datetime.now(UTC) - timedelta(seconds=longest_s)
            for _, event in reversed(journal.search(connection, types=["track.ended"], since=since, limit=100_000)):
                self._mark(event, event.time.timestamp())

    @property
    def fault(self) -> str | None:
        """Why events are not being journalled, if they are not."""
        return outage.cause if (outage := self._outage) else None

    def head(self) -> Position:
        return self._outage.head if self._outage else journal.head(self._connection)

    def record(self, items: Sequence[EventReport | Interrupt]) -> list[EventReport]:
        """The events to publish, stamped. They are on disk, unless it is full."""
        admitted = None
        if not self._outage:
            try:
                # Names are checked under the write lock, so `forget` comes wholly before this or wholly after.
                with transaction(self._connection):
                    admitted = self._admit(items)
                    stamped = _stamped(admitted, journal.head(self._connection))
                    self._write([one.event for one in stamped])
                    self._keep_snapshots(stamped)
            except sqlite3.OperationalError as error:
                if admitted is None and _busy(error):
                    raise JournalBusy from None
                if not _no_room(error):
                    raise
                log.critical("CANNOT JOURNAL: %s. Events go out under a new epoch, and a crash would lose them", error)
                self._outage = _Outage(str(error), Position(str(ULID()), 0), deque(maxlen=MAX_HELD))
            else:
                self._open_tracks.touched.clear()
                return stamped
        outage = self._outage
        stamped = _stamped(self._admit(items) if admitted is None else admitted, outage.head)
        outage.held.extend(one.event for one in stamped)
        outage.head = Position(outage.head.epoch, outage.head.seq + len(stamped))
        if len(self._open_tracks.touched) > MAX_HELD:  # only those that the table has, or should have, still matter
            self._open_tracks.touched = {
                *self._open_tracks.open,
                *(one.track for one in journal.open_tracks(self._connection)),
            }
        return stamped

    def after(self, position: Position) -> Page:
        """As `journal.after`, going on into the events that a full disk has kept out of the journal."""
        outage, missed, seq = self._outage, None, position.seq
        if outage and position.epoch == outage.head.epoch:
            missed = 0
        else:
            page = journal.after(self._connection, position)
            if page.events or not outage:
                return page
            missed, seq = page.missed, 0
            if missed is None:
                began = journal.began(position.epoch)
                seq = max((event.seq for event in outage.held if event.time.timestamp() < began), default=0)
        events = [event for event in outage.held if event.seq > seq][: journal.PAGE]
        if not events:
            return Page([], missed, outage.head)
        missed = None if missed is None else missed + events[0].seq - seq - 1
        end = Position(outage.head.epoch, events[-1].seq)
        return Page([with_present_name(event, self._name_of) for event in events], missed, end)

    def tidy(self) -> bool:
        """Apply retention, and try to end an outage. True if there is more to do."""
        now, more = time.time(), False
        self._cooldown.sweep(now, self._cooldown_s)
        try:
            more = journal.prune(self._connection, self.config.journal, now)
            snapshots.expire(self._connection, self.config.console.snapshot_days, now)
            if outage := self._outage:
                self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # lets the log's own space be used again
                with transaction(self._connection):
                    self._write([with_present_name(event, self._name_of) for event in outage.held])
                self._open_tracks.touched.clear()
                self._outage = None
                log.warning("journalling again: %d events held in memory are now stored", len(outage.held))
        except sqlite3.OperationalError as error:
            if not (_busy(error) or _no_room(error)):
                raise
        return more

    def size_bytes(self) -> int:
        return journal.size_bytes(self._connection)

    def _admit(self, items: Sequence[EventReport | Interrupt]) -> list[EventReport]:
        admitted, now = [], time.time()
        for item in items:
            for one in (
                map(EventReport, self._open_tracks.endings(item.camera)) if isinstance(item, Interrupt) else [item]
            ):
                if event := self._open_tracks.admit(one.event, self._name_of):
                    snapshot = one.snapshot if event.type == one.event.type else b""  # not of someone just forgotten
                    admitted.append(EventReport(self._mark(event, now), one.arrived, snapshot))
        return admitted

    def _mark(self, event: BaseEvent, now: float) -> BaseEvent:
        return self._cooldown.mark(event, now, self._cooldown_s(getattr(event, "camera", "")))

    def _cooldown_s(self, name: str) -> float:
        camera = self.config.cameras.get(name)
        return self.config.cooldown_s if camera is None or camera.cooldown_s is None else camera.cooldown_s

    def _write(self, events: list[BaseEvent]) -> None:
        journal.write(self._connection, events)
        endings = {track: self._open_tracks.open.get(track) for track in self._open_tracks.touched}
        journal.write_open_tracks(self._connection, endings)

    def _keep_snapshots(self, stamped: list[EventReport]) -> None:
        for one in stamped:
            if one.snapshot and self.config.console.snapshot_days and isinstance(event := one.event, TrackEvent):
                person_id = getattr(event, "person_id", None)
                snapshots.keep(self._connection, event.track, person_id, one.snapshot, event.time.timestamp())


def _stamped(admitted: list[EventReport], head: Position) -> list[EventReport]:
    now = datetime.now(UTC)
    stamp = {"epoch": head.epoch, "time": now.replace(microsecond=now.microsecond // 1000 * 1000)}
    return [
        EventReport(one.event.model_copy(update={**stamp, "seq": seq}), one.arrived, one.snapshot)
        for seq, one in enumerate(admitted, head.seq + 1)
    ]


def _busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def _no_room(error: sqlite3.Error) -> bool:
    """A quota, or a disk that fills during a sync, shows as an I/O error."""
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
