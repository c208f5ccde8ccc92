"""A daemon's hold on its data folder, and what it notes beside the database for commands and its next start."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from faceocc_stream.errors import FaceoccError
from faceocc_stream.store.folder import raw_file
from faceocc_stream.store.folder.wall_clock import WallClock

FILE_NAME = "daemon.lock"
_SIZE = 4000
"""The notes are always overwritten in place, which a full disk allows."""


class Notes(msgspec.Struct):
    watcher: int = 0
    """The daemon's process id, once it has opened the database."""
    inode: int = 0
    changes: int = 0
    """These two are from the header of the database in use."""
    epoch: str = ""
    seq: int = 0
    """Of the last event published."""
    tracks_ended: bool = False
    """The open tracks in the database have been ended, by events that could not be stored."""
    vanished: bool = False
    """The database went from under the daemon."""
    console: str = ""
    """Where a browser finds it."""
    clock: WallClock = msgspec.field(default_factory=WallClock)

    def describe(self, path: Path) -> bool:
        """Whether the database at `path` is the one in use, and not another or an older copy."""
        try:
            header = raw_file.header(path)
        except FileNotFoundError:
            return False
        return header.inode == self.inode and header.logged and header.changes >= self.changes


class Claim:
    """Two daemons on one journal would each publish only a part of it."""

    def __init__(self, data: Path) -> None:
        self._descriptor = os.open(data / FILE_NAME, os.O_CREAT | os.O_RDWR, 0o600)
        for _ in range(10):  # a command holds the lock for an instant, to see whether it is free
            with suppress(BlockingIOError):
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        else:
            self.close()
            raise FaceoccError(f"another `faceocc run` is using {data}")
        self.notes = _read(self._descriptor)
        self.notes.watcher = 0
        self.save()

    def save(self) -> None:
        with suppress(OSError):
            os.pwrite(self._descriptor, msgspec.json.encode(self.notes).ljust(_SIZE), 0)

    def close(self) -> None:
        os.close(self._descriptor)


def running_daemon(data: Path) -> Notes | None:
    """The notes of the daemon that is using this folder, if one is."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), (data / FILE_NAME).open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return _read(lock.fileno())
    return None


def _read(descriptor: int) -> Notes:
    try:
        return msgspec.json.decode(os.pread(descriptor, 2 * _SIZE, 0), type=Notes)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Notes()
