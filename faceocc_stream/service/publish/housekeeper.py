"""Applies retention to the journal and the snapshots, by a wall clock that may jump."""

import logging
import sqlite3
import time
from contextlib import suppress

from faceocc_stream.settings.config import Config
from faceocc_stream.store import retention, snapshots
from faceocc_stream.store.folder.wall_clock import WallClock

log = logging.getLogger(__name__)
LONGEST_PAUSE_S = 300.0
"""No more time than this is counted between two readings, so that no one leap ends a probation."""
LONG_STOP_S = 86400.0


class Housekeeper:
    def __init__(self, connection: sqlite3.Connection, clock: WallClock) -> None:
        self._connection, self._clock = connection, clock
        self._read_s: float | None = None
        if not clock.stretches:
            with suppress(sqlite3.DatabaseError):
                clock.read(retention.newest_time(connection) or time.time(), 0)

    def read_clock(self) -> None:
        """Call it before dating any event."""
        before_s, self._read_s = self._read_s, time.monotonic()
        elapsed_s = 0 if before_s is None else min(self._read_s - before_s, LONGEST_PAUSE_S)
        if not (step := self._clock.read(time.time(), elapsed_s)):
            return
        if before_s is not None or not 0 < step.size_s < LONG_STOP_S:
            way, hours = "on" if step.size_s > 0 else "back", abs(step.size_s) / 3600
            log.warning("the clock has gone %s by %.2f hours: retention will follow if that lasts an hour", way, hours)
        if step.undoes:
            retention.redate(self._connection, *step.undoes, step.size_s)

    def latest(self) -> float:
        return self._clock.latest

    def tidy(self, config: Config) -> bool:
        """Remove some of what has expired. True if there is more."""
        self.read_clock()
        earliest, latest = self._clock.earliest, self._clock.latest
        more = retention.prune(self._connection, config.journal, earliest, time.time())
        snapshots.expire(self._connection, config.console.snapshot_days, earliest, latest)
        return more

    def size_bytes(self) -> int:
        with suppress(sqlite3.DatabaseError):
            return retention.size_bytes(self._connection)
        return 0
