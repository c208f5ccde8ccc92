"""Pictures of tracks, kept only where the operator has asked for them."""

import math
import sqlite3
from collections.abc import Sequence

from faceocc_stream.store.erasure import try_empty_log


def keep(connection: sqlite3.Connection, track: str, person_id: str | None, jpeg: bytes, now: float) -> None:
    """Store a track's picture in place of any earlier one, unless its person has been forgotten meanwhile.

    A track that was ever named stays tied to that person, so that forgetting them removes it.
    """
    connection.execute(
        "REPLACE INTO snapshots (track, person_id, taken, picture) SELECT :track, "
        "coalesce(:person_id, (SELECT person_id FROM snapshots WHERE track = :track)), :now, :jpeg "
        "WHERE :person_id IS NULL OR :person_id IN (SELECT id FROM people)",
        {"track": track, "person_id": person_id, "now": now, "jpeg": jpeg},
    )


def picture(connection: sqlite3.Connection, track: str) -> bytes | None:
    row = connection.execute("SELECT picture FROM snapshots WHERE track = ?", (track,)).fetchone()
    return row[0] if row else None


def among(connection: sqlite3.Connection, tracks: Sequence[str]) -> set[str]:
    """Those of `tracks` that have a picture."""
    query = "SELECT 1 FROM snapshots WHERE track = ?"
    return {track for track in set(tracks) if connection.execute(query, (track,)).fetchone()}


def expire(connection: sqlite3.Connection, days: float, earliest: float, latest: float) -> None:
    """Delete the pictures older than `days` at the `earliest` that it may be now. Those of the future count as new.

    A few go at a time, so that events never wait long.
    """
    if connection.execute("SELECT 1 FROM snapshots WHERE taken > ?", (latest + 1,)).fetchone():
        connection.execute("UPDATE snapshots SET taken = ?1 WHERE taken > ?1", (latest,))
    query = "DELETE FROM snapshots WHERE rowid IN (SELECT rowid FROM snapshots WHERE taken <= ? LIMIT 200)"
    while connection.execute(query, (earliest - days * 86400 if days else math.inf,)).rowcount:
        try_empty_log(connection)
