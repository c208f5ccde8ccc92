"""The data folder, and the one SQLite file in it that holds the gallery and the journal."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from faceocc_stream.errors import FaceoccError
from faceocc_stream.store import audit, erasure, journal, reserve
from faceocc_stream.store.folder import raw_file
from faceocc_stream.store.folder.claim import running_daemon
from faceocc_stream.store.transactions import corrupt, no_room, transaction

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"FOCC")
FILE_NAME = "faceocc.db"
SIDE_FILES = (f"{FILE_NAME}-wal", f"{FILE_NAME}-shm")
REMEDY = f"stop the daemon, move {FILE_NAME}* out of the folder, and run `faceocc restore`"
LET_GO_S = 15.0
"""How long a daemon may take to stop once its database has been replaced."""
_SCHEMAS = ("gallery.sql", "journal.sql")


def connect(data: Path, *, busy_s: float = 30.0) -> sqlite3.Connection:
    """Open the database in the folder `data`, making both if need be, for their owner only.

    The connection commits each statement by itself, unless inside `transaction`. One thread at a time may use it.
    Nobody who has been forgotten is in its gallery, whatever file has been put there.
    """
    make_folder(data)
    try:
        _wait_for_daemon(data)
        connection = reserve.with_room(data, lambda: _open(data, busy_s))
    except OSError as error:
        raise _unusable(data, error) from None
    except sqlite3.Error as error:
        raise FaceoccError(f"cannot open {explained(data, error)}") from None
    reserve.keep(data)
    return connection


def make_folder(data: Path) -> None:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(data, error) from None


@contextmanager
def opened(data: Path) -> Iterator[sqlite3.Connection]:
    """A connection that is closed afterwards, and whose failures, such as a full disk, are a `FaceoccError`."""
    connection = connect(data)
    try:
        yield connection
    except sqlite3.DatabaseError as error:
        raise FaceoccError(explained(data, error)) from error
    finally:
        connection.close()


def explained(data: Path, error: Exception) -> str:
    advice = f": {REMEDY}" if corrupt(error) else ": make room on its disk" if no_room(error) else ""
    return f"{data / FILE_NAME}: {error}{advice}"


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


def _unusable(data: Path, error: OSError) -> FaceoccError:
    return FaceoccError(f"cannot use the data folder {data}: {str(error.strerror).lower()}")


def _wait_for_daemon(data: Path) -> None:
    """Until a daemon whose database has been replaced lets go, the side files here are those of the old one."""
    deadline = time.monotonic() + LET_GO_S
    while (notes := running_daemon(data)) and notes.watcher and not notes.describe(data / FILE_NAME):
        if notes.watcher == os.getpid() or time.monotonic() > deadline:
            raise FaceoccError(f"{data / FILE_NAME} was moved or replaced under a running daemon: stop that first")
        time.sleep(0.1)


def _open(data: Path, busy_s: float) -> sqlite3.Connection:
    path, folder = data / FILE_NAME, os.open(data, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if not path.exists():
            _create(path)
        elif not path.stat().st_size:  # SQLite would take it for a new database, and delete its log
            raise FaceoccError(f"{path} is empty, as a failed copy or a failing disk leaves it: {REMEDY}")
        elif (data / SIDE_FILES[0]).exists() and not raw_file.header(path).logged:
            _remove_side_files(data)  # a backup was copied over their database
        for stored in data.glob(f"{FILE_NAME}*"):
            _keep_private(stored)
        connection = sqlite3.connect(path, timeout=busy_s, isolation_level=None, check_same_thread=False)
        try:
            _prepare(connection, path)
            fcntl.flock(folder, fcntl.LOCK_UN)
            for person_id in erasure.enforce(connection, audit.this_user()):
                erasure.wipe(connection, person_id)
        except BaseException:
            connection.close()
            raise
        return connection
    finally:
        os.close(folder)


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    # Without FULL, a power cut could take back events that were already published.
    for setting in ("secure_delete = ON", "foreign_keys = ON", "synchronous = FULL", "temp_store = MEMORY"):
        connection.execute(f"PRAGMA {setting}")
    connection.execute(f"PRAGMA journal_size_limit = {8 << 20}")
    check_format(connection, path)
    if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):  # it is a backup, put in place by hand
        with transaction(connection):
            journal.start_epoch(connection, after_loss=True)
        connection.execute("PRAGMA journal_mode = WAL")


def _create(path: Path) -> None:
    """The file gets its name only once it is whole. SQLite gives its side files the same mode."""
    draft = path.with_name(f".{FILE_NAME}.new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    schemas = "".join(files("faceocc_stream.store").joinpath(name).read_text("utf-8") for name in _SCHEMAS)
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.executescript(
            f"PRAGMA journal_mode = OFF; BEGIN; {schemas} PRAGMA application_id = {APPLICATION_ID}; "
            f"PRAGMA user_version = {FORMAT}; COMMIT; PRAGMA journal_mode = WAL"
        )
    _remove_side_files(path.parent)
    draft.replace(path)


def _remove_side_files(data: Path) -> None:
    for name in SIDE_FILES:
        (data / name).unlink(missing_ok=True)


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
