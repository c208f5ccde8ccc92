"""Notices when a daemon's database is moved, replaced or overwritten, and lets go of it without harming either file."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from faceocc_stream.store.database import FILE_NAME, SIDE_FILES
from faceocc_stream.store.erasure import try_empty_log
from faceocc_stream.store.folder import raw_file
from faceocc_stream.store.folder.claim import Claim


class DatabaseWatch:
    """Close it after every other connection of the process, and call `finish` before them."""

    def __init__(self, data: Path, claim: Claim) -> None:
        self._path, self._claim = data / FILE_NAME, claim
        self.lost = False
        self._side_files: dict[Path, int] = {}
        self._reader: sqlite3.Connection | None = None

    def begin(self, connection: sqlite3.Connection) -> None:
        with suppress(sqlite3.OperationalError):  # this raises the change counter past that of any earlier copy
            [(version,)] = connection.execute("PRAGMA user_version")
            connection.execute(f"PRAGMA user_version = {version}")
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        # The last connection to close copies the log into the file, unless it can only read.
        self._reader = sqlite3.connect(f"{self._path.absolute().as_uri()}?mode=ro", uri=True)
        self._reader.execute("SELECT 1 FROM epochs").fetchall()
        self._side_files = {path: path.stat().st_ino for path in map(self._path.with_name, SIDE_FILES)}
        notes = self._claim.notes
        notes.inode, _, notes.changes = raw_file.header(self._path)
        notes.watcher, notes.vanished = os.getpid(), False
        self._claim.save()

    def check(self) -> bool:
        """Whether the database is still in its place."""
        notes = self._claim.notes
        with suppress(FileNotFoundError):
            if not self.lost and notes.describe(self._path):
                notes.changes = raw_file.header(self._path).changes
                return True
        self.lost = True
        return False

    def finish(self, connection: sqlite3.Connection) -> None:
        if not self._reader:
            return
        if self.check():
            self._reader.close()
        elif not self._path.exists() or self._path.stat().st_ino != self._claim.notes.inode:
            with suppress(sqlite3.Error):
                try_empty_log(connection)  # so that the moved file is whole

    def close(self) -> None:
        if self._reader:
            self._reader.close()
        if self.lost:
            self._claim.notes.vanished = True
            self._claim.save()
            for path, inode in self._side_files.items():
                with suppress(FileNotFoundError):
                    if path.stat().st_ino == inode:  # SQLite would apply it to the new file
                        path.unlink()
