"""The data folder, and the one SQLite file in it that holds the gallery and the journal."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from faceocc_stream.errors import FaceoccError

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"FOCC")
FILE_NAME = "faceocc.db"
_SCHEMAS = ("gallery.sql", "journal.sql")


def connect(data: Path, *, busy_s: float = 30.0) -> sqlite3.Connection:
    """Open the database in the folder `data`, making both if need be, for their owner only.

    The connection commits each statement by itself, unless inside `transaction`. One thread at a time may use it.
    """
    path = data / FILE_NAME
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing a descriptor drops the locks that other connections of this process hold, so open only a new file.
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
        for stored in data.glob(f"{FILE_NAME}*"):
            _keep_private(stored)
    except OSError as error:
        raise FaceoccError(f"cannot use the data folder {data}: {str(error.strerror).lower()}") from None
    connection = sqlite3.connect(path, timeout=busy_s, isolation_level=None, check_same_thread=False)
    try:
        _prepare(connection, path)
    except BaseException as error:
        connection.close()
        if isinstance(error, sqlite3.Error):
            raise FaceoccError(f"cannot open {path}: {error}") from None
        raise
    return connection


@contextmanager
def opened(data: Path) -> Iterator[sqlite3.Connection]:
    """A connection that is closed afterwards, and whose failures, such as a full disk, are a `FaceoccError`."""
    connection = connect(data)
    try:
        yield connection
    except sqlite3.DatabaseError as error:
        raise FaceoccError(f"{data / FILE_NAME}: {error}") from error
    finally:
        connection.close()


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Hold the write lock, and keep all of the changes or none. Events wait meanwhile, so be brief."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def check_format(connection: sqlite3.Connection, path: Path) -> None:
    """Refuse a database that another program, or a newer release, wrote."""
    if _pragma(connection, "application_id") != APPLICATION_ID:
        raise FaceoccError(f"{path} is not a faceocc database")
    if (version := _pragma(connection, "user_version")) > FORMAT:
        raise FaceoccError(f"{path} has format {version}, and this release reads format {FORMAT}: upgrade faceocc")


def _keep_private(path: Path) -> None:
    try:
        status = path.stat()
    except FileNotFoundError:  # a side file, gone with its last connection
        return
    if status.st_mode & 0o077 and status.st_uid == os.getuid():
        path.chmod(0o600)


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    # Without FULL, a power cut could take back events that were already published.
    for setting in ("secure_delete = ON", "foreign_keys = ON", "synchronous = FULL", "temp_store = MEMORY"):
        connection.execute(f"PRAGMA {setting}")
    connection.execute(f"PRAGMA journal_size_limit = {8 << 20}")
    if not _pragma(connection, "schema_version"):
        with transaction(connection):
            if not _pragma(connection, "schema_version"):  # another process may have been quicker
                _create(connection)
    check_format(connection, path)
    connection.execute("PRAGMA journal_mode = WAL")


def _create(connection: sqlite3.Connection) -> None:
    statement = ""  # `executescript` would commit, and so give up the lock
    for name in _SCHEMAS:
        for line in files("faceocc_stream.store").joinpath(name).read_text("utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                connection.execute(statement)
                statement = ""
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
