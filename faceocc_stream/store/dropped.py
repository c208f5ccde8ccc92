"""Those whom a restore took out of the gallery. Their events and other backups remain, so they can still be forgotten.

The list beside the database has each one's id, and a digest by which their name is recognised when it is typed.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from faceocc_stream.store.folder.private import owner_only
from faceocc_stream.store.transactions import path_of

LIST_NAME = "dropped.txt"


def note(connection: sqlite3.Connection, names: dict[str, str]) -> None:
    """Add people, given their names by id."""
    if names:
        _write(connection, _read(connection) | {key: _digest(key, name) for key, name in names.items()})


def named(connection: sqlite3.Connection, name: str) -> list[str]:
    return [key for key, digest in _read(connection).items() if digest == _digest(key, name)]


def strike(connection: sqlite3.Connection, person_ids: Iterable[str]) -> None:
    listed, gone = _read(connection), set(person_ids)
    if gone & listed.keys():
        _write(connection, {key: digest for key, digest in listed.items() if key not in gone})


def _digest(person_id: str, name: str) -> str:
    return hashlib.sha256(f"{person_id} {name}".encode()).hexdigest()


def _path(connection: sqlite3.Connection) -> Path:
    return path_of(connection).with_name(LIST_NAME)


def _read(connection: sqlite3.Connection) -> dict[str, str]:
    lines = path.read_text("ascii", "replace").splitlines() if (path := _path(connection)).exists() else []
    return dict(line.partition(" ")[::2] for line in lines)


def _write(connection: sqlite3.Connection, listed: dict[str, str]) -> None:
    draft = _path(connection).with_suffix(".new")
    with open(draft, "w", opener=owner_only) as file:
        file.writelines(f"{key} {digest}\n" for key, digest in listed.items())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(_path(connection))
