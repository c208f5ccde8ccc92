import json
import random
import sqlite3
import unicodedata
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.errors import FaceoccError
from faceocc_stream.events import IdentityRecognized
from faceocc_stream.identify.features import PixelEncoder
from faceocc_stream.store import database, erasure, journal, snapshots
from faceocc_stream.store.gallery import Gallery, Portrait
from faceocc_stream.store.names import clean_name
from harness.media import noise_portrait, one_line_error, photo_counts, run, traces_of


@pytest.fixture
def connection(tmp_path):
    with database.opened(tmp_path) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield connection


@pytest.fixture
def gallery(connection):
    gallery = Gallery(connection)
    gallery.add("Ada Lovelace", [noise_portrait(1), noise_portrait(2)], "noise")
    gallery.add("Bob", [noise_portrait(3)], "noise")
    return gallery


def stored_bytes(data):
    return b"".join(path.read_bytes() for path in data.iterdir() if path.is_file())


def journal_a_visit(connection, person):
    journal.start_epoch(connection)
    seen = {"camera": "door", "pts": 0, "track": "t", "box": (0, 0, 9, 9), "score": 1, "visible": 1, "coverage": 1}
    who = {"person": person.name, "person_id": person.person_id}
    journal.write(
        connection, [IdentityRecognized(epoch=journal.head(connection).epoch, seq=1, frames=1, **seen, **who)]
    )


@given(st.text(max_size=30))
def test_a_name_has_one_spelling(text):
    with suppress(FaceoccError):
        name = clean_name(text)
        assert clean_name(name) == clean_name(unicodedata.normalize("NFD", f" {text}\t")) == name


@pytest.mark.parametrize("name", ["李明", "Zoë O'Hara", "محمد علي", "نیک\u200cبخت", '<b>"x"</b>; DROP TABLE people'])
def test_names_stay_as_typed(gallery, name):
    gallery.add(unicodedata.normalize("NFD", name), [noise_portrait(4)], "noise")
    gallery.add(f"\ufeff{name} ", [noise_portrait(5)], "noise")
    assert (gallery.find(name).name, len(gallery.find(name).photos)) == (name, 2)


@pytest.mark.parametrize("name", ["", " \u200b", "a\x1b[2J", "caf\udce9", "x" * 201])
def test_bad_names_are_refused(name):
    with pytest.raises(FaceoccError, match="name"):
        clean_name(name)


def test_changes_hold_only_those_who_changed(gallery):
    everyone = gallery.changes("noise")
    ada, bob = everyone.people
    np.testing.assert_array_equal(ada.features, [noise_portrait(1).features, noise_portrait(2).features])
    assert everyone.revision == gallery.revision()

    gallery.add("Bob", [noise_portrait(3)], "noise")
    assert gallery.revision() == everyone.revision

    gallery.add("Cy", [noise_portrait(4)], "noise")
    assert [person.name for person in gallery.changes("noise", everyone.revision).people] == ["Cy"]

    revision = gallery.revision()
    gallery.rename(ada.person_id, "Countess")
    gallery.forget(bob.person_id)
    changes = gallery.changes("noise", revision)
    assert [(person.person_id, person.name) for person in changes.people] == [(ada.person_id, "Countess")]
    assert changes.removed == [bob.person_id]


def test_another_model_needs_no_new_enrolment(gallery):
    encoder, encoded = PixelEncoder(), []
    assert gallery.changes(encoder.name).lacking == 3
    for _ in range(2):
        changes = gallery.complete_changes(encoder, 0, lambda done, total: encoded.append(done))
    assert encoded == [1, 2, 3]
    np.testing.assert_array_equal(changes.people[1].features, [encoder.enrol(noise_portrait(3).crop)])


def test_a_taken_name_and_a_last_photo_are_kept(gallery):
    ada, bob = gallery.people()
    with pytest.raises(FaceoccError, match="already enrolled"):
        gallery.rename(ada.person_id, "Bob")
    with pytest.raises(FaceoccError, match="last photo"):
        gallery.remove_photo(bob.person_id, bob.photos[0])
    with pytest.raises(FaceoccError, match="no such photo"):
        gallery.remove_photo(ada.person_id, bob.photos[0])
    assert gallery.people() == [ada, bob]


def test_forget_leaves_no_byte_and_no_event_of_the_person(tmp_path, connection, gallery):
    ada = gallery.find("Ada Lovelace")
    journal_a_visit(connection, ada)
    snapshots.keep(connection, "t", ada.person_id, random.Random(0).randbytes(5000), 0)
    traces, others = traces_of(connection, ada.name), traces_of(connection, "Bob")
    before = stored_bytes(tmp_path)
    assert sum(trace in before for trace in traces) > 0.9 * len(traces)  # a few straddle two pages

    assert run("forget", "--data", tmp_path, "Ada Lovelace").exit_code == 0

    after = stored_bytes(tmp_path)
    assert not any(trace in after for trace in traces)
    assert sum(trace in after for trace in others) > 0.9 * len(others)
    [(_, event)] = journal.search(connection)
    assert (event.seq, event.person, event.person_id) == (1, "", "")
    assert not journal.search(connection, person_id=ada.person_id)
    log = [json.loads(line) for line in run("people", "--data", tmp_path, "--audit", "--json").stdout.splitlines()]
    assert [entry["action"] for entry in log if entry["person_id"] == ada.person_id] == ["enrolled", "forgotten"]


def test_no_face_is_ever_in_a_page_that_sqlite_rearranges(tmp_path, connection):
    """SQLite leaves stale copies of what it moves between leaf pages, so nothing of a face may be in one."""
    gallery = Gallery(connection)
    for length in range(16, 2100, 61):
        features = np.frombuffer(b"FEATURE!" * length, np.float32)
        gallery.add(f"person {length}", [Portrait(np.zeros((8, 8), np.uint8), features, str(length))], "noise")
        snapshots.keep(connection, str(length), None, b"SNAPSHOT" * length, 0)
    erasure.empty_log(connection)
    stored = (tmp_path / database.FILE_NAME).read_bytes()
    leaves = b"".join(stored[start : start + 4096] for start in range(0, len(stored), 4096) if stored[start] == 0x0D)
    assert b"person 16" in leaves
    for mark in (b"FEATURE!", b"SNAPSHOT", b"IDAT"):
        assert mark in stored
        assert mark not in leaves


def test_forget_says_so_while_a_reader_keeps_the_old_pages(tmp_path, connection, gallery):
    traces = traces_of(connection, "Bob")
    with closing(database.connect(tmp_path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM people").fetchall()
        with database.transaction(connection):
            erasure.erase(connection, [gallery.find("Bob").person_id])
        with pytest.raises(FaceoccError, match="not yet wiped"):
            erasure.empty_log(connection, patience_s=0)
    assert "nobody named Bob" in one_line_error(run("forget", "--data", tmp_path, "Bob"))
    stored = stored_bytes(tmp_path)
    assert not any(trace in stored for trace in traces[1:])


def test_snapshots_expire_and_are_not_kept_of_the_forgotten(connection, gallery):
    bob = gallery.find("Bob").person_id
    for track, person_id, day in (("old", None, 0), ("new", None, 2), ("bob", bob, 2), ("bob", None, 2)):
        snapshots.keep(connection, track, person_id, b"jpeg", day * 86400)
    snapshots.expire(connection, 1.5, 3 * 86400, 3 * 86400)
    assert snapshots.among(connection, ["old", "new", "bob"]) == {"new", "bob"}
    gallery.forget(bob)
    snapshots.keep(connection, "late", bob, b"jpeg", 3 * 86400)
    assert snapshots.among(connection, ["new", "bob", "late"]) == {"new"}


def test_people_lists_and_renames(tmp_path, gallery):
    ada = gallery.find("Ada Lovelace")
    first, second = run("people", "--data", tmp_path, "--rename", "Bob", "Zoë").stdout.splitlines()
    assert first.split(maxsplit=4) == [ada.person_id, ada.enrolled[:10], "2", "photos", "Ada Lovelace"]
    assert second.endswith("1 photo  Zoë")


def test_mistyped_names_and_folders_change_nothing(tmp_path, gallery):
    assert "did you mean Ada Lovelace?" in one_line_error(run("forget", "--data", tmp_path, "ada lovelace"))
    assert "no gallery in" in one_line_error(run("forget", "--data", tmp_path / "typo", "Bob"))
    assert run("people", "--data", tmp_path / "typo").stdout == ""
    assert not (tmp_path / "typo").exists()
    assert len(gallery.people()) == 2


class TestBackup:
    @pytest.fixture
    def backup(self, tmp_path, tmp_path_factory, connection, gallery):
        journal_a_visit(connection, gallery.find("Bob"))
        snapshots.keep(connection, "t", None, b"a stranger's face", 0)
        path = tmp_path_factory.mktemp("saved") / "it's #1?.db"
        assert run("backup", "--data", tmp_path, path).exit_code == 0
        return path

    def test_it_is_one_private_file_without_snapshots(self, backup):
        assert list(backup.parent.iterdir()) == [backup]
        assert backup.stat().st_mode & 0o777 == 0o600
        assert b"a stranger's face" not in backup.read_bytes()

    def test_a_new_installation_gets_everything_under_a_new_epoch(self, tmp_path, connection, gallery, backup):
        assert run("restore", "--data", tmp_path / "new", backup).exit_code == 0
        with database.opened(tmp_path / "new") as restored:
            assert Gallery(restored).people() == gallery.people()
            assert traces_of(restored, "Ada Lovelace") == traces_of(connection, "Ada Lovelace")
            assert journal.search(restored) == journal.search(connection)
            assert journal.head(restored).epoch != journal.head(connection).epoch
            assert set(gallery.audit()) < set(Gallery(restored).audit())

    @pytest.mark.parametrize("database_lost", [False, True])
    def test_the_forgotten_stay_forgotten(self, tmp_path, connection, gallery, backup, database_lost):
        bob, traces = gallery.find("Bob"), traces_of(connection, "Bob")
        gallery.forget(bob.person_id)
        connection.close()
        if database_lost:
            (tmp_path / database.FILE_NAME).unlink()
        assert "Left out 1 person" in run("restore", "--data", tmp_path, backup).stdout
        assert photo_counts(tmp_path) == {"Ada Lovelace": 2}
        stored = stored_bytes(tmp_path)
        assert not any(trace in stored for trace in traces[1:])
        with database.opened(tmp_path) as restored:
            assert len(journal.search(restored)) == 1
            assert not journal.search(restored, person_id=bob.person_id)

    def test_later_enrolments_are_lost_only_by_force(self, tmp_path, gallery, backup):
        before = ada, bob = gallery.people()
        gallery.remove_photo(ada.person_id, ada.photos[0])
        gallery.rename(bob.person_id, "Robert")
        gallery.add("Bob", [noise_portrait(4)], "noise")
        revision, newcomer = gallery.revision(), gallery.find("Bob")
        assert "lacks photos of Bob" in one_line_error(run("restore", "--data", tmp_path, backup))
        assert gallery.revision() == revision

        assert run("restore", "--data", tmp_path, backup, "--force").exit_code == 0
        assert gallery.people() == before
        changes = gallery.changes("noise", revision)
        assert [(person.name, len(person.features)) for person in changes.people] == [("Ada Lovelace", 2), ("Bob", 1)]
        assert changes.removed == [newcomer.person_id]

    def test_bad_backups_are_refused_and_nothing_is_lost(self, tmp_path, gallery, backup):
        whole, bad, before = backup.read_bytes(), backup.with_name("bad"), gallery.people()
        for content, cause in ((whole[: len(whole) // 2], "damaged"), (b"text" * 99, "not a backup"), (b"", "not a")):
            bad.write_bytes(content)
            assert cause in one_line_error(run("restore", "--data", tmp_path, bad, "--force"))
        with closing(sqlite3.connect(backup)) as newer:
            newer.execute("PRAGMA user_version = 2")
        assert "upgrade" in one_line_error(run("restore", "--data", tmp_path, backup))
        assert gallery.people() == before

    def test_no_file_is_overwritten_unasked(self, tmp_path, backup):
        assert "exists" in one_line_error(run("backup", "--data", tmp_path, backup))
        live = tmp_path / database.FILE_NAME
        assert "database itself" in one_line_error(run("backup", "--data", tmp_path, live, "--force"))
        assert "database itself" in one_line_error(run("restore", "--data", tmp_path, live))
        assert run("backup", "--data", tmp_path, backup, "--force").exit_code == 0
