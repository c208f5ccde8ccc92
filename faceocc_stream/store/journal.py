"""The journal's tables: writing events, reading them back, and redaction."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

import msgspec
from ulid import ULID

from faceocc_stream.events import EVENTS, BaseEvent, Event, Position, TrackEnded
from faceocc_stream.store.transactions import corrupt

PAGE = 500
_ROW_OVERHEAD = 190  # bytes beyond the body: the other columns, four indexes and the pages' slack
_LOSS = "lost-"
"""Begins the name of an empty epoch that stands for events which were published, and which this journal lacks."""
_NOBODY = {"person": "", "person_id": ""}
_COLUMNS = "CAST(body AS BLOB), CAST(person_id AS BLOB), CAST(name AS BLOB)"
_READ = f"SELECT place, seq, {_COLUMNS} FROM events LEFT JOIN people ON people.id = person_id"


@dataclass(frozen=True)
class Page:
    """Consecutive events of one epoch."""

    events: Sequence[BaseEvent]
    missed: int | None
    """How many events before these are no longer kept. None if that cannot be known."""
    position: Position
    """Where to go on from."""
    damaged: bool = False
    """Whether any that were missed are in the journal, and cannot be read."""


def start_epoch(connection: sqlite3.Connection, *, after_loss: bool = False) -> None:
    """Begin a new epoch, as a restore must. A running daemon follows with its next event.

    With `after_loss`, whoever replays across this point is told that events may be missing.
    """
    for name in [f"{_LOSS}{ULID()}"] * after_loss + [str(ULID())]:
        connection.execute("INSERT INTO epochs (epoch, last_seq) VALUES (?, 0)", (name,))


def holds(connection: sqlite3.Connection, position: Position) -> bool:
    """Whether the journal has come as far as `position`."""
    return bool(connection.execute("SELECT 1 FROM epochs WHERE epoch = ? AND last_seq >= ?", position).fetchone())


def redact(connection: sqlite3.Connection, person_id: str, most: int = -1) -> int:
    """Blank a person in at `most` so many stored events, and say how many. They stay, so that `seq` has no gaps."""
    return sum(
        connection.execute(
            f"UPDATE {table} SET person_id = '' WHERE rowid IN (SELECT rowid FROM {table} WHERE person_id = ? LIMIT ?)",
            (person_id, most),
        ).rowcount
        for table in ("events", "open_tracks")
    )


def stamped(events: Iterable[BaseEvent], after: Position) -> list[BaseEvent]:
    """The events as the next ones `after` a position, at the present time."""
    now = datetime.now(UTC)
    stamp = {"epoch": after.epoch, "time": now.replace(microsecond=now.microsecond // 1000 * 1000)}
    return [event.model_copy(update={**stamp, "seq": seq}) for seq, event in enumerate(events, after.seq + 1)]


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
    rows = connection.execute(f"SELECT {_COLUMNS} FROM open_tracks LEFT JOIN people ON people.id = person_id")
    return [ending for row in rows if isinstance(ending := _restored(*row), TrackEnded)]


def after(connection: sqlite3.Connection, position: Position) -> Page:
    """The next events after `position`. None at all means that it is the head."""
    epochs = {epoch: (number, last) for number, epoch, last in connection.execute("SELECT * FROM epochs")}
    known = position.epoch in epochs and position.seq <= epochs[position.epoch][1]
    try:
        if position.epoch in epochs:
            start = (epochs[position.epoch][0], min(position.seq, epochs[position.epoch][1]))
        else:  # it was never journalled here, so nothing journalled since it began can be a duplicate
            start = _last_before(connection, began(position.epoch)) if position.epoch else (0, 0)
        events, damaged = _run_after(connection, start, {number: name for name, (number, _) in epochs.items()})
    except sqlite3.DatabaseError as error:
        if not corrupt(error):
            raise
        return Page([], 0 if position == head(connection) else None, head(connection), damaged=True)
    end = Position(events[-1].epoch, events[-1].seq) if events else head(connection)
    if not position.epoch:
        return Page(events, damaged, end, bool(damaged))
    passed = {name: last for name, (number, last) in epochs.items() if start[0] <= number < epochs[end.epoch][0]}
    if not known or any(name.startswith(_LOSS) for name in passed):
        return Page(events, None, end, bool(damaged))
    return Page(events, sum(passed.values()) + end.seq - position.seq - len(events), end, bool(damaged))


def _run_after(
    connection: sqlite3.Connection, start: tuple[int, int], epochs: dict[int, str]
) -> tuple[list[BaseEvent], int]:
    """The first run of consecutive, readable events after `start`, and how many unreadable ones come before it."""
    events: list[BaseEvent] = []
    damaged, query = 0, "SELECT place, epoch, seq FROM events WHERE (epoch, seq) > (?, ?) ORDER BY epoch, seq"
    for place, number, seq in connection.execute(query, start):  # the index alone, so that a bad page is passed over
        event = None
        with suppress(sqlite3.DatabaseError):
            row = connection.execute(f"{_READ} WHERE place = ?", (place,)).fetchone()
            event = row and _restored(*row[2:])
        if not event or (event.epoch, event.seq) != (epochs.get(number), seq):
            if events:
                break
            damaged += 1
        elif events and (len(events) == PAGE or (event.epoch, seq) != (events[-1].epoch, events[-1].seq + 1)):
            break
        else:
            events.append(event)
    return events, damaged


def damaged(connection: sqlite3.Connection) -> Iterator[int]:
    """The places of the events that cannot be read."""
    rows = connection.execute("SELECT place, seq, CAST(body AS BLOB), person_id IS NOT NULL FROM events")
    for place, seq, body, named in rows:
        if not (event := _restored(body, b"" if named else None, None)) or event.seq != seq:
            yield place


def began(epoch: str) -> float:
    """The Unix time at which an epoch began, which its name holds, or 0."""
    try:
        return ULID.from_str(epoch).milliseconds / 1000
    except ValueError:
        return 0.0


def _last_before(connection: sqlite3.Connection, since: float) -> tuple[int, int]:
    """The last event that is not from between `since` and now. One from later than now is from before a clock step."""
    query = "SELECT epoch, seq FROM events WHERE NOT +time BETWEEN ? AND ? ORDER BY place DESC LIMIT 1"
    return connection.execute(query, (since, time.time())).fetchone() or (0, 0)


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
    rows = connection.execute(f"{_READ} WHERE {' AND '.join(given) or 'true'} ORDER BY place DESC", [*given.values()])
    return list(islice(((place, event) for place, _, *rest in rows if (event := _restored(*rest))), limit))


def _stored(event: BaseEvent) -> tuple[str | None, str]:
    return getattr(event, "person_id", None), event.model_dump_json(exclude={"person", "person_id"})


def _restored(body: bytes | None, person_id: bytes | None, name: bytes | None) -> Event | None:
    """None if the row is damaged."""
    try:
        if body and person_id is not None:
            who = {"person": name.decode(), "person_id": person_id.decode()} if name else _NOBODY
            body = body[:-1] + b"," + msgspec.json.encode(who)[1:]
        return EVENTS.validate_json(body or b"")
    except ValueError:
        return None
