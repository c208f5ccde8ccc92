"""Transactions, and what SQLite's errors mean for the caller."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Hold the write lock, and keep all of the changes or none. Events wait meanwhile, so be brief."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def path_of(connection: sqlite3.Connection) -> Path:
    [(path,)] = connection.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'")
    return Path(os.fsdecode(path))


def busy(error: Exception) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def no_room(error: Exception) -> bool:
    """A quota, or a disk that fills during a sync, shows in SQLite as an I/O error."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def corrupt(error: Exception) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
