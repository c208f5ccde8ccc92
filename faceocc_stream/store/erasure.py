"""Removing people so that no byte of them stays in the files, and nothing brings them back.

Forgetting begins with a line in a list beside the database. Everything after that follows from the list, and can be
done again: after a crash, once there is room, or when an old database is put back.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress

from faceocc_stream.errors import FaceoccError
from faceocc_stream.store import audit, journal, reserve
from faceocc_stream.store.folder import raw_file
from faceocc_stream.store.folder.private import owner_only
from faceocc_stream.store.transactions import no_room, path_of, transaction

LIST_NAME = "forgotten.txt"
"""The ids of those forgotten, one a line."""
BATCH = 500
"""Events redacted in one transaction. The write-ahead log stays small, and new events never wait long."""
_AMONG = "IN (SELECT value FROM json_each(?))"


def forget(connection: sqlite3.Connection, person_id: str, actor: str) -> None:
    """Erase a person from the gallery, the snapshots and the journal, down to the bytes of the files."""
    data = path_of(connection).parent
    try:
        reserve.with_room(data, lambda: note_forgotten(connection, [person_id]))
        reserve.with_room(data, lambda: enforce(connection, actor))
    except (OSError, sqlite3.Error) as error:
        if no_room(error):
            raise FaceoccError(f"the disk of {data} is full, so nobody was forgotten: free 1 MB, and repeat") from None
        raise
    wipe(connection, person_id)


def enforce(connection: sqlite3.Connection, actor: str) -> list[str]:
    """Erase whoever is forgotten and still in the gallery. Returns their ids, to `wipe`."""
    present, ids = f"SELECT id FROM people WHERE id {_AMONG}", (json.dumps(sorted(_listed(connection))),)
    if not connection.execute(present, ids).fetchone():
        return []
    with transaction(connection):
        gone = [person_id for (person_id,) in connection.execute(present, ids)]
        erase(connection, gone)
        for person_id in gone:
            audit.record(connection, "forgotten", person_id, actor)
    return gone


def wipe(connection: sqlite3.Connection, person_id: str) -> None:
    """Take a forgotten person out of the journal, and make sure that only the audit log still has their id."""

    def work() -> None:
        empty_log(connection)
        redact(connection, [person_id])
        if _has_traces(connection, person_id):
            connection.executescript("REINDEX events_by_person; REINDEX photos_by_person; REINDEX snapshots_by_person")
            if _has_traces(connection, person_id):
                _rebuild(connection)

    try:
        reserve.with_room(path_of(connection).parent, work)
    except sqlite3.Error as error:
        if not no_room(error):
            raise
        raise FaceoccError(
            "forgotten, and no longer named, but not yet wiped from the disk, because it is full: make room, and run "
            f"`faceocc forget {person_id}`"
        ) from None


def redact(connection: sqlite3.Connection, person_ids: Iterable[str]) -> None:
    """Blank people in every stored event, a batch at a time."""
    for person_id in person_ids:
        while journal.redact(connection, person_id, BATCH):
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")


def erase(connection: sqlite3.Connection, person_ids: Iterable[str]) -> None:
    """Delete people with their pictures and features, inside the caller's transaction. Then call `empty_log`."""
    gone = set(person_ids)
    for person_id in gone:
        for table in ("photos", "snapshots"):
            connection.execute(f"DELETE FROM {table} WHERE person_id = ?", (person_id,))
    # Emptying the table zeroes all of its pages, and with them any stale copy of a name: see gallery.sql.
    kept = [row for row in connection.execute("SELECT * FROM people") if row[0] not in gone]
    connection.execute("DELETE FROM people")
    connection.executemany("INSERT INTO people VALUES (?, ?, ?)", kept)


def try_empty_log(connection: sqlite3.Connection) -> bool:
    """Copy the write-ahead log into the database and cut it to nothing, unless a reader still needs it."""
    [(usual_ms,)] = connection.execute("PRAGMA busy_timeout")
    connection.execute("PRAGMA busy_timeout = 100")  # while this waits for readers, writers wait for it
    try:
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual_ms}")


def empty_log(connection: sqlite3.Connection, *, patience_s: float = 30.0) -> None:
    """Until this is done, deleted rows are still in the files."""
    deadline = time.monotonic() + patience_s
    while not try_empty_log(connection):
        if time.monotonic() > deadline:
            raise FaceoccError(
                "deleted, but not yet wiped from the disk, because another program keeps reading the database: "
                "when it has finished, run `faceocc forget` again"
            )
        time.sleep(0.2)


def note_forgotten(connection: sqlite3.Connection, person_ids: Iterable[str]) -> None:
    if new := sorted(set(person_ids) - _listed(connection)):
        path = path_of(connection).with_name(LIST_NAME)
        with open(path, "a", opener=owner_only) as file:
            file.write("".join(f"\n{person_id}\n" for person_id in new))  # the last line may have been cut short
            file.flush()
            os.fsync(file.fileno())


def forgotten(connection: sqlite3.Connection) -> set[str]:
    """The ids of everyone whom this installation has forgotten."""
    return _listed(connection) | set(audit.forgotten(connection))


def _listed(connection: sqlite3.Connection) -> set[str]:
    with suppress(FileNotFoundError):
        content = path_of(connection).with_name(LIST_NAME).read_bytes()
        return set(content.decode(json.detect_encoding(content), "replace").upper().split())
    return set()


def _has_traces(connection: sqlite3.Connection, person_id: str) -> bool:
    """SQLite leaves stale copies of the rows that it moves between pages, and they would tie the id to events."""
    empty_log(connection)
    [(audited,)] = connection.execute("SELECT count(*) FROM audit WHERE person_id = ?", (person_id,))
    return bool(raw_file.count(path_of(connection), person_id.encode()) > audited)


def _rebuild(connection: sqlite3.Connection) -> None:
    """Write the whole file afresh. Its draft has no name, and goes in the data folder, since it holds faces."""
    folder = str(path_of(connection).parent).replace("'", "''")
    with suppress(UnicodeEncodeError):  # SQL cannot name such a folder, and the draft stays in memory
        connection.executescript(f"PRAGMA temp_store_directory = '{folder}'; PRAGMA temp_store = FILE")
    try:
        connection.execute("VACUUM")
    finally:
        connection.executescript("PRAGMA temp_store = MEMORY; PRAGMA temp_store_directory = ''")
    empty_log(connection)
