"""Copies the database to one file and back, while a daemon goes on using it."""

import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from faceocc_stream.errors import FaceoccError
from faceocc_stream.store import audit, dropped, erasure, journal
from faceocc_stream.store.database import check_format
from faceocc_stream.store.gallery import Gallery, Person
from faceocc_stream.store.transactions import transaction

_DRAFTS = ".faceocc-backup-"


@dataclass(frozen=True)
class Restored:
    people: int
    forgotten: int
    """How many in the backup were left out, because they have been forgotten since."""
    dropped: list[Person]
    """Those who were enrolled and are not in the backup."""
    journal: bool
    """Whether the backup's events were taken. A journal that has events of its own is kept."""


def back_up(connection: sqlite3.Connection, path: Path) -> int:
    """Write one consistent state to `path`, for its owner only. A file already there stays until the copy is whole.

    Returns how many damaged events were left out.
    """
    _spare_older_backup(connection, path)
    with _draft_beside(path) as draft:
        try:
            connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(draft),))
            with closing(sqlite3.connect(draft)) as copy:  # in a backup, snapshots would never expire
                copy.executescript("PRAGMA secure_delete = ON; DELETE FROM snapshots")
                if names := Gallery(copy).damaged():
                    raise FaceoccError(f"nothing was saved, since a photo of {names[0]} is damaged: remove it first")
                places = [(place,) for place in journal.damaged(copy)]
                with copy:
                    copy.executemany("DELETE FROM events WHERE place = ?", places)
        except sqlite3.OperationalError as error:
            raise FaceoccError(f"cannot write {path}: {error}") from None
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    return len(places)


def _spare_older_backup(connection: sqlite3.Connection, path: Path) -> None:
    """After the loss of a database, a nightly backup would replace the only good copy with the new, empty one."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as older:
        saved = {person_id for (person_id,) in older.execute("SELECT id FROM people")}
        known = {entry.person_id for entry in audit.entries(connection)} | erasure.forgotten(connection)
        if saved and saved.isdisjoint(known):
            raise FaceoccError(
                f"{path} holds people whom this database has never had, as after its loss: restore it, or choose "
                "another name"
            )


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    """An empty file, in a folder that goes afterwards. So do those that a killed backup has left there."""
    for left in path.parent.glob(f"{_DRAFTS}*"):
        with suppress(OSError), (left / "lock").open("a") as lock:  # if it is locked, that backup is still at work
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(left)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=_DRAFTS) as folder, Path(folder, "lock").open("a") as lock:
        with suppress(OSError):  # not every file system has locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        (draft := Path(folder, "draft")).touch(mode=0o600)
        yield draft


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

        gone = sorted(present.keys() - wanted.keys())
        dropped.note(connection, {person_id: present[person_id].name for person_id in gone})
        erasure.erase(connection, gone)
        connection.execute("DELETE FROM people")
        rows = [(one.person_id, one.name, one.enrolled) for one in wanted.values()]
        connection.executemany("INSERT INTO people VALUES (?, ?, ?)", rows)
        connection.executemany("DELETE FROM photos WHERE id = ?", [(one,) for one in present_photos - wanted_photos])
        for photo in sorted(wanted_photos - present_photos):
            _copy(backup, connection, "photos", "id = ?", photo)
            _copy(backup, connection, "features", "photo_id = ?", photo)

        for entry in (Counter(Gallery(backup).audit()) - Counter(gallery.audit())).elements():
            audit.record(connection, entry.action, entry.person_id, entry.actor, entry.time)
        for person_id in gone:
            gallery.record("dropped", person_id)
        for person_id, person in wanted.items():
            if present.get(person_id) != person:
                gallery.record("restored", person_id)

        if take_journal := not journal.search(connection, limit=1):
            connection.execute("DELETE FROM events")
            connection.execute("DELETE FROM epochs")
            _copy(backup, connection, "epochs")
            _copy(backup, connection, "events")
        journal.start_epoch(connection)
        if take_journal:  # the backup was made while these people were in view
            journal.write(connection, journal.stamped(journal.open_tracks(backup), journal.head(connection)))
        forgotten |= set(audit.forgotten(backup))
        for person_id in forgotten:
            journal.redact(connection, person_id)
    erasure.note_forgotten(connection, forgotten)
    dropped.strike(connection, wanted)
    erasure.empty_log(connection)
    for person in saved:
        if person.person_id in forgotten:
            erasure.wipe(connection, person.person_id)
    return Restored(len(wanted), len(saved) - len(wanted), [present[one] for one in gone], take_journal)


def _copy(source: sqlite3.Connection, target: sqlite3.Connection, table: str, test: str = "true", *values: str) -> None:
    rows = source.execute(f"SELECT * FROM {table} WHERE {test}", values)
    target.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)
