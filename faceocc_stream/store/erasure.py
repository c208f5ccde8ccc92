"""Removing people so that no byte of them stays in the files, and no restore brings them back."""

import os
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path

from faceocc_stream.errors import FaceoccError

LIST_NAME = "forgotten.txt"
"""The ids of those forgotten, one a line. It lies beside the database, so that it outlives the loss of that file."""


def erase(connection: sqlite3.Connection, person_ids: Iterable[str]) -> None:
    """Delete people with their pictures and features, inside the caller's transaction. Then call `empty_log`."""
    gone = set(person_ids)
    for person_id in gone:
        for table in ("photos", "snapshots"):
            connection.execute(f"DELETE FROM {table} WHERE person_id = ?", (person_id,))
    # Emptying the table zeroes all of its pages, and with them any stale copy of a name: see schema.sql.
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


def note_forgotten(connection: sqlite3.Connection, person_id: str) -> None:
    with open(_list_path(connection), "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(f"{person_id}\n")
        file.flush()
        os.fsync(file.fileno())


def forgotten(connection: sqlite3.Connection) -> set[str]:
    """The ids of everyone whom this installation has forgotten."""
    path = _list_path(connection)
    listed = path.read_text("utf-8", "replace").split() if path.exists() else []
    return {*listed, *(row[0] for row in connection.execute("SELECT person_id FROM audit WHERE action = 'forgotten'"))}


def _list_path(connection: sqlite3.Connection) -> Path:
    [(path,)] = connection.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'")
    return Path(os.fsdecode(path)).with_name(LIST_NAME)
