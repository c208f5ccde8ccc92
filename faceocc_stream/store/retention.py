"""Removes the journal's oldest events, by age and by size."""

import sqlite3

from faceocc_stream.settings.config import Retention

_PRUNE_BYTES = 2 << 20
"""In one step, so that new events never wait long."""


def size_bytes(connection: sqlite3.Connection) -> int:
    first, last = _extent(connection)
    return last - first


def prune(connection: sqlite3.Connection, retention: Retention, earliest: float, now: float) -> bool:
    """Remove some events, if it is time to by a clock that says `earliest`. True if there is more to remove.

    An event dated after `now` has no age of its own. It goes with the first old event that follows it.
    """
    first, last = _extent(connection)
    cutoff, limit = earliest - retention.max_days * 86400, min(first + _PRUNE_BYTES, last + 1)
    keep_from = last - int(retention.max_mb * 1e6)
    if connection.execute("SELECT 1 FROM events WHERE time < ?", (cutoff,)).fetchone():
        query = "SELECT place, time FROM events WHERE +time <= ? ORDER BY place"
        for place, time in connection.execute(query, (now,)):
            if time >= cutoff or keep_from >= limit:
                break
            keep_from = max(keep_from, place + 1)
    if last and keep_from > first:
        connection.execute("DELETE FROM events WHERE place < ?", (min(keep_from, limit),))
    return limit <= keep_from and limit <= last


def redate(connection: sqlite3.Connection, first: float, last: float, shift_s: float) -> None:
    """Correct the age of the newest events, which a wrong clock dated from `first` to `last`. Their `time` stays."""
    connection.execute(
        "UPDATE events SET time = time + ? WHERE place > "
        "coalesce((SELECT place FROM events WHERE NOT +time BETWEEN ? AND ? ORDER BY place DESC LIMIT 1), 0)",
        (shift_s, first, last),
    )


def newest_time(connection: sqlite3.Connection) -> float | None:
    """When the database was last written to, as far as it tells."""
    [(time,)] = connection.execute(
        "SELECT max(time) FROM (SELECT * FROM (SELECT time FROM events ORDER BY place DESC LIMIT 1) UNION "
        "SELECT strftime('%s', max(time)) + 0.0 FROM audit) WHERE typeof(time) = 'real'"
    )
    return time and float(time)


def _extent(connection: sqlite3.Connection) -> tuple[int, int]:
    [(first, last)] = connection.execute("SELECT (SELECT min(place) FROM events), (SELECT max(place) FROM events)")
    return first or 0, last or 0
