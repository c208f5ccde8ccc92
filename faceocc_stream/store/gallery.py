"""People, their aligned crops and cached features, and the audit log, in the database."""

import difflib
import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
from ulid import ULID

from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Floats, Image
from faceocc_stream.store import audit, dropped, erasure
from faceocc_stream.store.audit import Action, AuditEntry
from faceocc_stream.store.changes import Changes, Enrolled, Roster
from faceocc_stream.store.names import clean_name
from faceocc_stream.store.transactions import transaction

if TYPE_CHECKING:
    from faceocc_stream.identify.features import Encoder


_SOUND = (
    "encoder = ? AND typeof(data) = 'blob' AND CASE WHEN json_valid(shape) THEN "
    "length(data) = 4 * json_extract(shape, '$[0]') * coalesce(json_extract(shape, '$[1]'), 1) END"
)
"""Damaged features count as lacking, and are made again."""


class NotFound(FaceoccError):
    """No such person or photo."""


@dataclass(frozen=True)
class Person:
    person_id: str
    name: str
    enrolled: str
    photos: list[str]
    """Their ids."""


@dataclass(frozen=True)
class Portrait:
    """A face that is fit to enrol."""

    crop: Image
    features: Floats
    digest: str
    """Of the file that it came from."""
    clarity: float = 1.0
    turn: float = 0.0
    """These two say how well it can be expected to match. They are not stored."""


class Gallery:
    """Each change is one transaction with its line in the audit log, which names `actor` as its maker."""

    def __init__(self, connection: sqlite3.Connection, actor: str | None = None) -> None:
        self._db = connection
        self._actor = actor or audit.this_user()

    def people(self, *, name: str | None = None, person_id: str | None = None) -> list[Person]:
        """Everyone, by name, or just the one with this `name` or `person_id`."""
        test, values = ("name = ?", [name]) if name else ("people.id = ?", [person_id]) if person_id else ("true", [])
        rows = self._db.execute(
            "SELECT people.id, name, enrolled, (SELECT json_group_array(id) FROM photos WHERE person_id = people.id) "
            f"FROM people WHERE {test} ORDER BY name COLLATE NOCASE, name",
            values,
        )
        return [Person(key, name, enrolled, json.loads(photos)) for key, name, enrolled, photos in rows]

    def person(self, person_id: str) -> Person:
        if not person_id or not (found := self.people(person_id=person_id)):
            raise NotFound("no such person is enrolled")
        return found[0]

    def find(self, name: str) -> Person:
        """The person with this name, or with this id."""
        name = clean_name(name)
        if found := self.people(name=name) or self.people(person_id=name):
            return found[0]
        names = {known.casefold(): known for (known,) in self._db.execute("SELECT name FROM people")}
        nearest = difflib.get_close_matches(name.casefold(), names, n=1)
        raise NotFound(f"nobody named {name} is enrolled" + (f": did you mean {names[nearest[0]]}?" if nearest else ""))

    def png(self, photo_id: str) -> bytes:
        row = self._db.execute("SELECT crop FROM photos WHERE id = ?", (photo_id,)).fetchone()
        if row is None:
            raise NotFound("no such photo")
        return bytes(row[0])

    def crops(self, name: str) -> list[Image]:
        rows = self._db.execute("SELECT crop FROM photos JOIN people ON people.id = person_id WHERE name = ?", (name,))
        return [_decode(png) for (png,) in rows]

    def damaged(self) -> list[str]:
        """The names of those with a crop that cannot be read."""
        rows = self._db.execute("SELECT name, CAST(crop AS BLOB) FROM photos JOIN people ON people.id = person_id")
        return sorted({name for name, png in rows if not png or _picture(png) is None})

    def digests(self, name: str) -> frozenset[str]:
        """Of the files that this person was enrolled from."""
        query = "SELECT digest FROM photos JOIN people ON people.id = person_id WHERE name = ?"
        return frozenset(digest for (digest,) in self._db.execute(query, (name,)))

    def owner_of(self, digest: str) -> str | None:
        """The name of someone who was enrolled from this file."""
        query = "SELECT name FROM photos JOIN people ON people.id = person_id WHERE digest = ?"
        row = self._db.execute(query, (digest,)).fetchone()
        return row[0] if row else None

    def add(self, name: str, portraits: Sequence[Portrait], encoder_name: str) -> None:
        """Give a person these photos, all or none, enrolling them if they are new. Known files are passed over."""
        name = clean_name(name)
        pngs = [cv2.imencode(".png", portrait.crop)[1].tobytes() for portrait in portraits]
        with transaction(self._db):
            known = self.digests(name)
            new = [(one, png) for one, png in zip(portraits, pngs, strict=True) if one.digest not in known]
            if not new:
                return
            person_id = found[0].person_id if (found := self.people(name=name)) else str(ULID())
            if not found:
                self._db.execute("INSERT INTO people VALUES (?, ?, ?)", (person_id, name, audit.now()))
            for portrait, png in new:
                photo_id = str(ULID())
                self._db.execute(
                    "INSERT INTO photos (id, person_id, digest, added, crop) VALUES (?, ?, ?, ?, ?)",
                    (photo_id, person_id, portrait.digest, audit.now(), png),
                )
                self._cache(photo_id, encoder_name, portrait.features)
            self.record("photo_added" if found else "enrolled", person_id)

    def rename(self, person_id: str, name: str) -> None:
        name = clean_name(name)
        with transaction(self._db):
            if self.person(person_id).name == name:
                return
            if self.people(name=name):
                raise FaceoccError(f"someone else is already enrolled as {name}")
            self._db.execute("UPDATE people SET name = ? WHERE id = ?", (name, person_id))
            self.record("renamed", person_id)

    def remove_photo(self, person_id: str, photo_id: str) -> None:
        with transaction(self._db):
            person = self.person(person_id)
            if photo_id not in person.photos:
                raise NotFound("no such photo")
            if len(person.photos) == 1:
                raise FaceoccError(f"this is the last photo of {person.name}: add another first, or forget them")
            self._db.execute("DELETE FROM photos WHERE id = ?", (photo_id,))
            self.record("photo_removed", person_id)
        erasure.empty_log(self._db)

    def forget(self, person_id: str) -> None:
        """Erase a person down to the bytes of the files, whether or not they are still in the gallery."""
        erasure.forget(self._db, person_id, self._actor)
        if person_id not in audit.forgotten(self._db):
            self.record("forgotten", person_id)
        dropped.strike(self._db, [person_id])

    def former(self, name: str) -> list[str]:
        """The ids of those with this name or id who were enrolled once, and are no longer."""
        name = clean_name(name)
        ids = dropped.named(self._db, name) + [name] * audit.mentions(self._db, name)
        return [person_id for person_id in ids if not self.people(person_id=person_id)]

    def record(self, action: Action, person_id: str) -> None:
        audit.record(self._db, action, person_id, self._actor)

    def audit(self) -> list[AuditEntry]:
        return audit.entries(self._db)

    def revision(self) -> int:
        """A number that rises with every change, by any process. Cheap enough to poll."""
        return int(self._db.execute("SELECT coalesce(max(revision), 0) FROM audit").fetchone()[0])

    def changes(self, encoder_name: str, since: int = 0) -> Changes:
        """The people who changed after revision `since`, in the order of their last change."""
        rows = self._db.execute(  # one statement, and so one state of the gallery
            "SELECT revision, changed.person_id, name, shape, data FROM "
            "(SELECT person_id, max(revision) AS revision FROM audit WHERE revision > ? GROUP BY person_id) AS changed "
            "LEFT JOIN people ON people.id = changed.person_id "
            "LEFT JOIN photos ON photos.person_id = people.id "
            f"LEFT JOIN features ON photo_id = photos.id AND {_SOUND} ORDER BY revision, photos.rowid",
            (since, encoder_name),
        )
        people: dict[str, Enrolled] = {}
        revision, removed, lacking = since, [], 0
        for revision, person_id, name, shape, data in rows:  # noqa: B007 (the last revision is the newest)
            if name is None:
                removed.append(person_id)
            elif data is None:
                lacking += 1
            else:
                features = np.frombuffer(data, "<f4").reshape(json.loads(shape))
                people.setdefault(person_id, Enrolled(person_id, name, [])).features.append(features)
        return Changes(revision, list(people.values()), removed, lacking)

    def cache_features(self, encoder: "Encoder", advance: Callable[[int, int], object] | None = None) -> None:
        """Encode the crops that `encoder` has not seen, as after a change of model. `advance` gets (done, total)."""
        query = f"SELECT id FROM photos WHERE NOT EXISTS (SELECT 1 FROM features WHERE photo_id = id AND {_SOUND})"
        lacking = self._db.execute(query, (encoder.name,)).fetchall()
        for done, (photo_id,) in enumerate(lacking, 1):
            try:
                self._cache(photo_id, encoder.name, encoder.enrol(_decode(self.png(photo_id))))
            except NotFound:  # removed meanwhile
                continue
            if advance:
                advance(done, len(lacking))

    def complete_changes(
        self, encoder: "Encoder", since: int = 0, advance: Callable[[int, int], object] | None = None
    ) -> Changes:
        """`changes`, with any features that were lacking."""
        while (changes := self.changes(encoder.name, since)).lacking:
            self.cache_features(encoder, advance)
        return changes

    def sync(self, recogniser: Roster, encoder: "Encoder", since: int = 0) -> int:
        """Bring `recogniser` from revision `since` up to date, and return the revision that it is then at."""
        changes = self.complete_changes(encoder, since)
        changes.apply(recogniser)
        return changes.revision

    def _cache(self, photo_id: str, encoder_name: str, features: Floats) -> None:
        self._db.execute(
            "REPLACE INTO features (photo_id, encoder, shape, data) SELECT id, ?, ?, ? FROM photos WHERE id = ?",
            (encoder_name, json.dumps(features.shape), features.astype("<f4").tobytes(), photo_id),
        )


def _picture(png: bytes) -> Image | None:
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)


def _decode(png: bytes) -> Image:
    crop = _picture(png)
    if crop is None:
        raise FaceoccError("a crop in the gallery is damaged: restore a backup")
    return crop
