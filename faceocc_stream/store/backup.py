"""Copies the database to one file and back, while a daemon goes on using it."""

import os
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from faceocc_stream.errors import FaceoccError
from faceocc_stream.store import erasure, journal
from faceocc_stream.store.database import check_format, transaction
from faceocc_stream.store.gallery import Gallery


@dataclass(frozen=True)
class Restored:
    people: int
    forgotten: int
    """How many in the backup were left out, because they have been forgotten since."""
    dropped: list[str]
    """The names of those who were enrolled and are not in the backup."""
    journal: bool
    """Whether the backup's events were taken. A journal that has events of its own is kept."""


def back_up(connection: sqlite3.Connection, path: Path) -> None:
    """Write one consistent state to `path`, for its owner only. A file already there stays until the copy is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".faceocc-backup-") as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        try:
            connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(draft),))
            with closing(sqlite3.connect(draft)) as copy:  # in a backup, snapshots would never expire
                copy.executescript("PRAGMA secure_delete = ON; DELETE FROM snapshots")
        except sqlite3.OperationalError as error:
            raise FaceoccError(f"cannot write {path}: {error}") from None
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def open_backup(path: Path) -> Iterator[sqlite3.Connection]:
    """A backup that has been checked from end to end, to read from."""
    if not path.is_file():
        raise FaceoccError(f"{path}: no such file")
    try:
        backup = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None)
    except sqlite3.Error as error:
        raise FaceoccError(f"cannot open {path}: {error}") from None
    with closing(backup):
        try:
            backup.execute("BEGIN")
            check_format(backup, path)
            if backup.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails SQLite's integrity check")
        except sqlite3.DatabaseError as error:
            raise FaceoccError(f"{path} is damaged or is not a backup: {error}") from None
        yield backup


def restore(connection: sqlite3.Connection, backup: sqlite3.Connection, *, may_drop: bool = False) -> Restored:
    """Make the gallery that of `backup`, less everyone forgotten since, in one transaction, and start a new epoch.

    Without `may_drop`, refuse if that would lose a person or a photo.
    """
    gallery = Gallery(connection)
    with transaction(connection):
        forgotten = erasure.forgotten(connection)
        saved = Gallery(backup).people()
        wanted = {person.person_id: person for person in saved if person.person_id not in forgotten}
        present = {person.person_id: person for person in gallery.people()}
        wanted_photos = {photo for person in wanted.values() for photo in person.photos}
        present_photos = {photo for person in present.values() for photo in person.photos}
        if not may_drop and (losing := [one.name for one in present.values() if set(one.photos) - wanted_photos]):
            names = ", ".join(losing[:5]) + (f" and {len(losing) - 5} more" if losing[5:] else "")
            raise FaceoccError(f"the backup lacks photos of {names}: to restore it and lose those, add --force")

        dropped = present.keys() - wanted.keys()
        erasure.erase(connection, dropped)
        connection.execute("DELETE FROM people")
        rows = [(one.person_id, one.name, one.enrolled) for one in wanted.values()]
        connection.executemany("INSERT INTO people VALUES (?, ?, ?)", rows)
        connection.executemany("DELETE FROM photos WHERE id = ?", [(one,) for one in present_photos - wanted_photos])
        for photo in sorted(wanted_photos - present_photos):
            _copy(backup, connection, "photos", "id = ?", photo)
            _copy(backup, connection, "features", "photo_id = ?", photo)

        for entry in (Counter(Gallery(backup).audit()) - Counter(gallery.audit())).elements():
            values = (entry.time, entry.action, entry.person_id, entry.actor)
            connection.execute("INSERT INTO audit (time, action, person_id, actor) VALUES (?, ?, ?, ?)", values)
        for person_id in sorted(dropped):
            gallery.record("dropped", person_id)
        for person_id, person in wanted.items():
            if present.get(person_id) != person:
                gallery.record("restored", person_id)

        if take_journal := not journal.search(connection, limit=1):
            connection.execute("DELETE FROM epochs")
            _copy(backup, connection, "epochs")
            _copy(backup, connection, "events")
        for person_id in forgotten | erasure.forgotten(connection):  # now with those whom the backup had forgotten
            journal.redact(connection, person_id)
        journal.start_epoch(connection)
    erasure.empty_log(connection)
    return Restored(len(wanted), len(saved) - len(wanted), sorted(present[one].name for one in dropped), take_journal)


def _copy(source: sqlite3.Connection, target: sqlite3.Connection, table: str, test: str = "true", *values: str) -> None:
    rows = source.execute(f"SELECT * FROM {table} WHERE {test}", values)
    target.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)
