"""The journal's tables: writing events, reading them back, retention and redaction."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from ulid import ULID

from faceocc_stream.events import EVENTS, BaseEvent, Event, Position, TrackEnded
from faceocc_stream.settings.config import Retention

PAGE = 500
_ROW_OVERHEAD = 190  # bytes beyond the body: the other columns, four indexes and the pages' slack
_PRUNE_BYTES = 2 << 20  # in one step, so that new events never wait long
_READ = "SELECT place, body, person_id, name FROM events LEFT JOIN people ON people.id = person_id"


@dataclass(frozen=True)
class Page:
    """Consecutive events of one epoch."""

    events: Sequence[BaseEvent]
    missed: int | None
    """How many events before these are no longer kept. None if that cannot be known."""
    position: Position
    """Where to go on from."""


def start_epoch(connection: sqlite3.Connection) -> None:
    """Begin a new epoch, as a restore must. A running daemon follows with its next event."""
    connection.execute("INSERT INTO epochs (epoch, last_seq) VALUES (?, 0)", (str(ULID()),))


def redact(connection: sqlite3.Connection, person_id: str) -> None:
    """Blank a person in every stored event. The events stay, so that `seq` keeps no gaps."""
    for table in ("events", "open_tracks"):
        connection.execute(f"UPDATE {table} SET person_id = '' WHERE person_id = ?", (person_id,))


def head(connection: sqlite3.Connection) -> Position:
    row = connection.execute("SELECT epoch, last_seq FROM epochs ORDER BY number DESC LIMIT 1").fetchone()
    return Position(*row) if row else Position("", 0)


def name_of(connection: sqlite3.Connection, person_id: str) -> str | None:
    row = connection.execute("SELECT name FROM people WHERE id = ?", (person_id,)).fetchone()
    return row[0] if row else None


def write(connection: sqlite3.Connection, events: Sequence[BaseEvent]) -> None:
    """Store consecutive, stamped events of one epoch, inside the caller's transaction."""
    if not events:
        return
    [(number,)] = connection.execute(
        "INSERT INTO epochs (epoch, last_seq) VALUES (?, ?) "
        "ON CONFLICT (epoch) DO UPDATE SET last_seq = excluded.last_seq RETURNING number",
        (events[-1].epoch, events[-1].seq),
    )
    [(place,)] = connection.execute("SELECT coalesce(max(place), 0) FROM events")
    rows = []
    for event in events:
        person_id, body = _stored(event)
        place += len(body.encode()) + _ROW_OVERHEAD
        camera = getattr(event, "camera", "")
        rows.append((place, number, event.seq, event.type, event.time.timestamp(), camera, person_id, body))
    connection.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def write_open_tracks(connection: sqlite3.Connection, changes: dict[str, TrackEnded | None]) -> None:
    for track, ending in changes.items():
        if ending is None:
            connection.execute("DELETE FROM open_tracks WHERE track = ?", (track,))
        else:
            connection.execute("REPLACE INTO open_tracks VALUES (?, ?, ?)", (track, *_stored(ending)))


def open_tracks(connection: sqlite3.Connection) -> list[TrackEnded]:
    rows = connection.execute("SELECT body, person_id, name FROM open_tracks LEFT JOIN people ON people.id = person_id")
    return [ending for row in rows if isinstance(ending := _restored(*row), TrackEnded)]


def after(connection: sqlite3.Connection, position: Position) -> Page:
    """The next events after `position`. None at all means that it is the head."""
    epochs = {epoch: (number, last) for number, epoch, last in connection.execute("SELECT * FROM epochs")}
    known = position.epoch in epochs and position.seq <= epochs[position.epoch][1]
    if position.epoch in epochs:
        start = (epochs[position.epoch][0], min(position.seq, epochs[position.epoch][1]))
    else:  # it was never journalled here, so nothing journalled since it began can be a duplicate
        start = _last_before(connection, began(position.epoch))
    rows = connection.execute(f"{_READ} WHERE (epoch, seq) > (?, ?) ORDER BY epoch, seq LIMIT {PAGE}", start).fetchall()
    events = [_restored(*row[1:]) for row in rows]
    events = [event for event in events if event.epoch == events[0].epoch]
    end = Position(events[-1].epoch, events[-1].seq) if events else head(connection)
    if not position.epoch:
        return Page(events, 0, end)
    if not known:
        return Page(events, None, end)
    between = sum(last for number, last in epochs.values() if start[0] <= number < epochs[end.epoch][0])
    return Page(events, between + end.seq - position.seq - len(events), end)


def began(epoch: str) -> float:
    """The Unix time at which an epoch began, which its name holds, or 0."""
    try:
        return ULID.from_str(epoch).milliseconds / 1000
    except ValueError:
        return 0.0


def _last_before(connection: sqlite3.Connection, time: float) -> tuple[int, int]:
    rows = connection.execute(
        "SELECT epoch, seq FROM events WHERE time < ? ORDER BY time DESC, place DESC LIMIT 1", (time,)
    )
    return rows.fetchone() or (0, 0)


def search(
    connection: sqlite3.Connection,
    *,
    person_id: str | None = None,
    camera: str | None = None,
    types: Iterable[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    before: int | None = None,
    after: int | None = None,
    limit: int = 100,
) -> list[tuple[int, Event]]:
    """Matching events, newest first, each with its place in the journal, which `before` and `after` refer to."""
    tests = {
        "person_id = ?": person_id,
        "camera = ?": camera,
        "type IN (SELECT value FROM json_each(?))": json.dumps(wanted) if (wanted := list(types)) else None,
        "time >= ?": since and since.timestamp(),
        "time < ?": until and until.timestamp(),
        "place < ?": before,
        "place > ?": after,
    }
    given = {test: value for test, value in tests.items() if value is not None}
    query = f"{_READ} WHERE {' AND '.join(given) or 'true'} ORDER BY place DESC LIMIT ?"
    return [(place, _restored(*rest)) for place, *rest in connection.execute(query, (*given.values(), limit))]


def size_bytes(connection: sqlite3.Connection) -> int:
    first, last = _extent(connection)
    return last - first


def prune(connection: sqlite3.Connection, retention: Retention, now: float) -> bool:
    """Remove some of the oldest events, if retention says so. True if there is more to remove."""
    first, last = _extent(connection)
    limit = min(first + _PRUNE_BYTES, last + 1)
    young = connection.execute(
        "SELECT place FROM events WHERE place < ? AND +time >= ? ORDER BY place LIMIT 1",
        (limit, now - retention.max_days * 86400),
    ).fetchone()
    keep_from = min(limit, max(young[0] if young else limit, last - int(retention.max_mb * 1e6)))
    if last and keep_from > first:
        connection.execute("DELETE FROM events WHERE place < ?", (keep_from,))
    return keep_from == limit <= last


def _extent(connection: sqlite3.Connection) -> tuple[int, int]:
    [(first, last)] = connection.execute("SELECT (SELECT min(place) FROM events), (SELECT max(place) FROM events)")
    return first or 0, last or 0


def _stored(event: BaseEvent) -> tuple[str | None, str]:
    return getattr(event, "person_id", None), event.model_dump_json(exclude={"person", "person_id"})


def _restored(body: str, person_id: str | None, name: str | None) -> Event:
    fields = json.loads(body)
    if person_id is not None:
        fields.update(person=name or "", person_id=person_id if name else "")
    return EVENTS.validate_python(fields)
