"""The forgotten leave no trace, and stay forgotten."""

import random
import shutil
from contextlib import closing

import pytest

from faceocc_stream.client import OLDEST
from faceocc_stream.service.publish.recorder import Interrupt, Recorder
from faceocc_stream.settings.config import Config, Retention
from faceocc_stream.store import database, journal, retention, snapshots
from faceocc_stream.store.gallery import Gallery
from harness.media import noise_portrait, photo_counts, run
from harness.servers import check_story
from tests.service.publish.stories import enrol, recognized, started, visit


@pytest.fixture
def db(tmp_path):
    with closing(database.connect(tmp_path)) as connection:
        yield connection


@pytest.fixture
def backup(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "saved.db"


@pytest.mark.parametrize("seed", range(3))
def test_only_the_audit_log_keeps_a_forgotten_id(tmp_path, db, seed):
    rng, recorder = random.Random(seed), Recorder(db, Config())
    people = [enrol(db, f"Person {number}") for number in range(12)]
    for batch in range(10):
        recorder.record([one for track in range(200) for one in visit(f"{batch} {track}", rng.choice(people))])
        for track in range(20):
            picture = bytes(rng.randrange(4000))
            snapshots.keep(db, f"{batch} {track}", rng.choice(people).person_id, picture, rng.random())
        snapshots.expire(db, 0.7 / 86400, 1, 1)
        retention.prune(db, Retention(max_mb=1.7), 0, 0)
    for person in people[:6]:
        Gallery(db).forget(person.person_id)
        copy = shutil.copy(tmp_path / database.FILE_NAME, tmp_path / "copy")
        assert copy.read_bytes().count(person.person_id.encode()) == 2  # enrolled, and forgotten
    assert journal.search(db, person_id=people[-1].person_id)


def test_a_backup_copied_over_the_database_brings_nobody_back(tmp_path, backup):
    with database.opened(tmp_path) as connection:
        ada, _ = enrol(connection, "Ada Lovelace"), enrol(connection, "Bob")
        published = Recorder(connection, Config()).record(visit(1, ada))
    run("backup", "--data", tmp_path, backup)
    run("forget", "--data", tmp_path, "Ada Lovelace")
    shutil.copyfile(backup, tmp_path / database.FILE_NAME)
    assert photo_counts(tmp_path) == {"Bob": 1}
    assert b"Lovelace" not in (tmp_path / database.FILE_NAME).read_bytes()
    with database.opened(tmp_path) as connection:
        assert not journal.search(connection, person_id=ada.person_id)
        assert journal.head(connection).epoch != published[0].event.epoch


@pytest.mark.parametrize("by", ["name", "person_id"])
def test_someone_whom_a_restore_dropped_can_be_forgotten(tmp_path, db, backup, by):
    enrol(db, "Bob")
    run("backup", "--data", tmp_path, backup)
    ada, later = enrol(db, "Ada"), backup.with_name("later.db")
    Recorder(db, Config()).record(visit(1, ada))
    run("backup", "--data", tmp_path, later)
    assert "lacks them: Ada" in run("restore", "--data", tmp_path, backup, "--force").stdout
    assert ada.person_id in run("forget", "--data", tmp_path, getattr(ada, by)).stdout
    assert not journal.search(db, person_id=ada.person_id)
    assert (tmp_path / "dropped.txt").read_text() == ""
    assert "Left out 1 person" in run("restore", "--data", tmp_path, later).stdout


def test_a_restore_into_a_new_folder_asks_for_the_list_and_ends_open_tracks(tmp_path, db, backup):
    ada = enrol(db, "Ada")
    Recorder(db, Config()).record([started(1), recognized(1, ada)])
    run("backup", "--data", tmp_path, backup)
    run("forget", "--data", tmp_path, "Ada")
    assert "had no forgotten.txt" in run("restore", "--data", tmp_path / "new", backup).stderr
    with database.opened(tmp_path / "new") as connection:
        assert Recorder(connection, Config()).record([Interrupt(None)]) == []
        first = journal.after(connection, OLDEST)
        check_story([*first.events, *journal.after(connection, first.position).events])
    shutil.copy(tmp_path / "forgotten.txt", tmp_path / "new")
    assert run("restore", "--data", tmp_path / "new", backup).stderr == ""
    assert photo_counts(tmp_path / "new") == {}


def test_a_damaged_photo_is_reported_and_replaces_no_good_backup(tmp_path, db, backup):
    Gallery(db).add("Ada", [noise_portrait(0)], "noise")
    db.execute("UPDATE features SET data = x'00'")
    assert Gallery(db).changes("noise").lacking == 1
    db.execute("UPDATE photos SET crop = substr(crop, 9)")
    assert "a photo of Ada is damaged" in run("backup", "--data", tmp_path, backup).stderr
    assert not list(backup.parent.iterdir())
