"""Numbers events and writes them to the journal, before anyone hears of them. For use by one thread."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from ulid import ULID

from faceocc_stream.events import BaseEvent, IdentityEvent, Position, TrackEvent
from faceocc_stream.service.protocol.messages import EventReport
from faceocc_stream.service.publish.cooldown import Cooldown
from faceocc_stream.service.publish.housekeeper import Housekeeper
from faceocc_stream.service.publish.open_tracks import NameOf, OpenTracks, with_present_name
from faceocc_stream.settings.config import Config
from faceocc_stream.store import journal, reserve, snapshots
from faceocc_stream.store.folder.claim import Notes
from faceocc_stream.store.journal import Page
from faceocc_stream.store.transactions import busy, corrupt, no_room, path_of, transaction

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
    """`notes` are those of the last run in this data folder. They are kept up to date, for the caller to save."""

    def __init__(self, connection: sqlite3.Connection, config: Config, notes: Notes | None = None) -> None:
        self.config = config
        self.damage: str | None = None
        """What has been found wrong with stored events."""
        self._connection, self._notes = connection, notes or Notes()
        self._name_of: NameOf = partial(journal.name_of, connection)
        self._outage: _Outage | None = None
        self._detached = False
        self._open_tracks = OpenTracks(journal.open_tracks(connection))
        if self._notes.tracks_ended:
            self._open_tracks.touched, self._open_tracks.open = set(self._open_tracks.open), {}
        self._cooldown, self._housekeeper = Cooldown(), Housekeeper(connection, self._notes.clock)
        # An older database has been put in place if it lacks the last event published, and may have if it is a copy.
        published = Position(self._notes.epoch, self._notes.seq)
        self._lacks_events = bool(published.seq) and not journal.holds(connection, published)
        copied = self._notes.inode not in (0, path_of(connection).stat().st_ino)
        self._needs_epoch = self._lacks_events or copied or not journal.head(connection).epoch
        if self._needs_epoch:
            self.record([])
        if longest_s := max(map(self._cooldown_s, config.cameras), default=0):
            now = datetime.now(UTC)
            since = now - timedelta(seconds=longest_s)
            lately = journal.search(connection, types=["track.ended"], since=since, until=now, limit=100_000)
            for _, event in reversed(lately):
                self._mark(event, time.monotonic() - (now - event.time).total_seconds())

    @property
    def fault(self) -> str | None:
        """Why events are not being journalled, if they are not."""
        return outage.cause if (outage := self._outage) else None

    def head(self) -> Position:
        return self._outage.head if self._outage else journal.head(self._connection)

    def record(self, items: Sequence[EventReport | Interrupt]) -> list[EventReport]:
        """The events to publish, stamped. They are on disk, unless it is full."""
        admitted = None
        if self._detached:  # with no gallery, a name would go out as an unknown
            items = [item for item in items if not isinstance(getattr(item, "event", None), IdentityEvent)]
        if not self._outage:
            try:
                # Names are checked under the write lock, so `forget` comes wholly before this or wholly after.
                with transaction(self._connection):
                    admitted = self._admit(items)
                    self._housekeeper.read_clock()
                    self._begin_epoch()
                    stamped = _stamped(admitted, journal.head(self._connection))
                    self._write([one.event for one in stamped])
                    self._keep_snapshots(stamped)
            except sqlite3.DatabaseError as error:
                if admitted is None and busy(error):
                    raise JournalBusy from None
                if not (no_room(error) or corrupt(error)):
                    raise
                log.critical("CANNOT JOURNAL: %s. Events go out under a new epoch, and a crash would lose them", error)
                self._hold(str(error))
            else:
                self._written()
                return self._noted(stamped)
        assert self._outage
        outage = self._outage
        stamped = _stamped(self._admit(items) if admitted is None else admitted, outage.head)
        outage.held.extend(one.event for one in stamped)
        outage.head = Position(outage.head.epoch, outage.head.seq + len(stamped))
        if len(self._open_tracks.touched) > MAX_HELD:  # only those that the table has, or should have, still matter
            self._open_tracks.touched = {
                *self._open_tracks.open,
                *(one.track for one in journal.open_tracks(self._connection)),
            }
        return self._noted(stamped)

    def detach(self) -> None:
        """The database is no longer the data folder's. Use it for nothing, and name nobody."""
        self._detached, self._name_of = True, lambda person_id: None
        self._hold("the database was moved or replaced")

    def after(self, position: Position) -> Page:
        """As `journal.after`, going on into the events that a full disk has kept out of the journal."""
        outage, missed, seq = self._outage, None, position.seq
        if outage and position.epoch == outage.head.epoch:
            missed = 0
        else:
            page = Page([], None, position) if self._detached else journal.after(self._connection, position)
            if page.damaged:
                self._report("some stored events are damaged, and subscribers were told of a gap")
            if page.events or not outage:
                return page
            missed, seq = page.missed, 0
            if missed is None:
                began, now = journal.began(position.epoch), time.time()
                seq = max((one.seq for one in outage.held if not began <= one.time.timestamp() <= now), default=0)
        events = [event for event in outage.held if event.seq > seq][: journal.PAGE]
        if not events:
            return Page([], missed, outage.head)
        missed = None if missed is None else missed + events[0].seq - seq - 1
        end = Position(outage.head.epoch, events[-1].seq)
        return Page([with_present_name(event, self._name_of) for event in events], missed, end)

    def tidy(self) -> bool:
        """Apply retention, and try to end an outage. True if there is more to do."""
        self._cooldown.sweep(time.monotonic(), self._cooldown_s)
        if self._detached:
            return False
        more = False
        try:
            more = self._housekeeper.tidy(self.config)
        except sqlite3.DatabaseError as error:
            if corrupt(error):
                self._report(f"old events cannot be removed ({error})")
            elif not (busy(error) or no_room(error)):
                raise
        if (outage := self._outage) and self._store(list(outage.held)):
            log.warning("journalling again: %d events held in memory are now stored", len(outage.held))
        return more

    def close(self) -> None:
        """Store what an outage has held back, or as many of the newest events as the reserve has room for."""
        if self._detached or not (outage := self._outage):
            return
        reserve.release(path_of(self._connection).parent)
        kept = list(outage.held)
        while not (stored := self._store(kept)) and len(kept) > 1:
            kept = kept[len(kept) // 2 :]
        self._notes.tracks_ended = not (stored or self._open_tracks.open)
        if lost := outage.head.seq - stored * len(kept):
            log.critical("%d published events are LOST to the journal: %s", lost, outage.cause)
        elif kept:
            log.warning("%d events held in memory are now stored", len(kept))

    def size_bytes(self) -> int:
        return 0 if self._detached else self._housekeeper.size_bytes()

    def _hold(self, cause: str) -> None:
        self._outage = self._outage or _Outage(cause, Position(str(ULID()), 0), deque(maxlen=MAX_HELD))

    def _store(self, held: list[BaseEvent]) -> bool:
        """End the outage with these events, if that can be done."""
        with suppress(sqlite3.DatabaseError):
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # lets the log's own space be used again
        try:
            with transaction(self._connection):
                self._begin_epoch()
                self._write([with_present_name(event, self._name_of) for event in held])
        except sqlite3.DatabaseError as error:
            if not (busy(error) or no_room(error) or corrupt(error)):
                raise
            return False
        self._written()
        self._outage = None
        return True

    def _begin_epoch(self) -> None:
        if self._needs_epoch:
            journal.start_epoch(self._connection, after_loss=self._lacks_events)

    def _written(self) -> None:
        self._open_tracks.touched.clear()
        if self._needs_epoch and not self._outage:
            self._notes.seq = 0  # the loss is on record
        self._needs_epoch = self._notes.tracks_ended = False

    def _noted(self, stamped: list[EventReport]) -> list[EventReport]:
        if stamped:
            self._notes.epoch, self._notes.seq = stamped[-1].event.epoch, stamped[-1].event.seq
        return stamped

    def _report(self, damage: str) -> None:
        if not self.damage:
            log.error("the journal: %s. `faceocc check` says more", damage)
        self.damage = damage

    def _admit(self, items: Sequence[EventReport | Interrupt]) -> list[EventReport]:
        admitted, now = [], time.monotonic()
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
                snapshots.keep(self._connection, event.track, person_id, one.snapshot, self._housekeeper.latest())


def _stamped(admitted: list[EventReport], head: Position) -> list[EventReport]:
    events = journal.stamped((one.event for one in admitted), head)
    return [EventReport(event, one.arrived, one.snapshot) for event, one in zip(events, admitted, strict=True)]
