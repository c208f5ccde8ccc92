import time
from collections import deque
from contextlib import closing

import pytest

from faceocc_stream.client import OLDEST, Position
from faceocc_stream.service.publish.cooldown import Cooldown
from faceocc_stream.service.publish.recorder import Interrupt, JournalBusy, Recorder
from faceocc_stream.settings.config import Config, Retention
from faceocc_stream.store import database, journal
from faceocc_stream.store.folder.claim import Notes
from faceocc_stream.store.gallery import Gallery
from faceocc_stream.store.retention import prune, size_bytes
from harness.servers import check_story
from tests.service.publish.stories import ended, enrol, recognized, retracted, started, visit


@pytest.fixture
def db(tmp_path):
    with closing(database.connect(tmp_path, busy_s=0)) as connection:
        yield connection


@pytest.fixture
def ada(db):
    return enrol(db, "Ada Lovelace")


@pytest.fixture
def recorder(db):
    return Recorder(db, Config())


def record(recorder, *items):
    return [one.event for one in recorder.record(items)]


def replay(recorder, position=OLDEST):
    events, missed = [], []
    while True:
        page = recorder.after(position)
        missed += [page.missed] if page.missed != 0 else []
        if not page.events:
            return events, missed
        events, position = [*events, *page.events], page.position


def crowd(person, count, first=0):
    return [one for track in range(first, first + count) for one in visit(track, person)]


def test_replay_gives_back_exactly_what_was_published(recorder, ada):
    published = record(recorder, *crowd(ada, 400))
    check_story(published)
    assert replay(recorder) == (published, [])
    assert replay(recorder, Position(published[0].epoch, 1100)) == (published[1100:], [])


def test_after_a_crash_seq_goes_on_and_open_tracks_end_once(db, recorder, ada):
    before = record(recorder, *visit(1, ada), started(2), recognized(2, ada), started(3, "yard"))
    after = record(Recorder(db, Config()), Interrupt(None))
    assert {(one.outcome, one.person) for one in after} == {("interrupted", ada.name), ("interrupted", None)}
    assert record(Recorder(db, Config()), Interrupt(None), ended(2, ada)) == []
    check_story(before + after)


def test_one_cameras_crash_ends_only_its_own_tracks(recorder):
    record(recorder, started(1), started(2, "yard"))
    assert [one.track for one in record(recorder, Interrupt("yard"))] == ["2"]


def test_a_forgotten_name_is_neither_published_nor_stored_by_tracks_still_open(tmp_path, db, recorder, ada):
    before = record(recorder, *(started(track) for track in range(4)), *(recognized(track, ada) for track in range(3)))
    Gallery(db).forget(ada.person_id)
    late = ended(0, ada), retracted(1, ada), recognized(3, ada), retracted(3, ada), ended(3, ada), Interrupt(None)
    after = record(recorder, *late)
    assert [(one.type, one.track, vars(one).get("person")) for one in after] == [
        ("track.ended", "0", ""),
        ("identity.retracted", "1", ""),
        ("identity.unknown", "3", None),
        ("track.ended", "3", None),
        ("track.ended", "1", None),
        ("track.ended", "2", ""),
    ]
    check_story(before + after)
    said = "".join(event.to_json() for event in (*after, *replay(recorder)[0]))
    assert ada.name not in said
    assert ada.person_id not in said
    assert not any(b"Lovelace" in path.read_bytes() for path in tmp_path.glob("faceocc.db*"))


def test_a_stale_recogniser_cannot_publish_a_former_name(db, recorder, ada):
    Gallery(db).rename(ada.person_id, "Ada King")
    assert record(recorder, *visit(1, ada))[1].person == "Ada King"


@pytest.mark.parametrize("retention", [Retention(max_mb=0.1), Retention(max_days=1)], ids=["size", "age"])
def test_a_subscriber_is_told_how_many_events_retention_took(db, recorder, ada, retention):
    published = record(recorder, *crowd(ada, 3000))
    db.execute("UPDATE events SET time = time - 86401 WHERE seq <= 8800")
    while prune(db, retention, time.time(), time.time()):
        pass
    events, missed = replay(recorder, Position(published[0].epoch, 5))
    assert 150 < len(events) < 300
    assert (events, missed) == (published[-len(events) :], [9000 - 5 - len(events)])


def test_retention_by_size_matches_the_bytes_on_disk(db, recorder, ada):
    [(empty,)] = db.execute("PRAGMA page_count")
    record(recorder, *(one for track in range(2000) for one in visit(f"{track:026}", ada, "front-door")))
    [(pages,)] = db.execute("PRAGMA page_count")
    assert size_bytes(db) == pytest.approx(4096 * (pages - empty), rel=0.15)


def test_seq_goes_on_when_retention_has_taken_everything(db, recorder, ada):
    first = record(recorder, *visit(1, ada))[0]
    prune(db, Retention(), *[time.time() + 31 * 86400] * 2)
    assert replay(recorder, Position(first.epoch, 1)) == ([], [2])
    assert record(recorder, started(2))[0].seq == 4


def test_a_restore_starts_an_epoch_that_subscribers_follow_into(db, recorder, ada):
    before = record(recorder, *visit(1, ada))
    journal.start_epoch(db)
    after = record(recorder, *visit(2, ada))
    assert (after[0].seq, after[0].epoch != before[0].epoch) == (1, True)
    assert replay(recorder, Position(before[0].epoch, 2)) == (before[2:] + after, [])
    assert replay(recorder, Position(before[0].epoch, 99)) == (after, [None])  # they heard more than was restored


def fill_disk(db, recorder, person):
    """Returns what was published up to, and including, the first events that found no room."""
    db.execute("PRAGMA max_page_count = 1")  # no more pages than it has: SQLite then reports a full disk
    published = []
    while not recorder.fault:
        published += record(recorder, *crowd(person, 20, first=len(published)))
    return published


def test_a_full_disk_starts_a_new_epoch_and_loses_nothing_once_there_is_room(db, recorder, ada, caplog):
    published = record(recorder, started("early")) + fill_disk(db, recorder, ada)
    published += record(recorder, ended("early"), started("late"))
    recorder.tidy()
    assert "full" in recorder.fault
    assert "CANNOT JOURNAL" in caplog.text
    assert published[-1].epoch != published[0].epoch
    assert replay(recorder) == (published, [])
    db.execute("PRAGMA max_page_count = 100000")
    recorder.tidy()
    assert recorder.fault is None
    restarted = Recorder(db, Config())
    published += record(restarted, Interrupt(None))
    check_story(published)
    assert replay(restarted) == (published, [])


def test_a_long_outage_holds_only_so_much_and_says_so(db, recorder, ada):
    published = fill_disk(db, recorder, ada)
    recorder._outage.held = deque(recorder._outage.held, maxlen=10)
    position = Position(published[-1].epoch, 0)
    assert replay(recorder, position) == (published[-10:], [50])
    db.execute("PRAGMA max_page_count = 100000")
    recorder.tidy()
    assert replay(recorder, position) == (published[-10:], [50])


def test_a_crash_during_an_outage_reuses_no_seq_and_repeats_nothing(db, recorder, ada):
    published = record(recorder, *visit("early", ada))
    time.sleep(0.002)
    published += fill_disk(db, recorder, ada)
    db.execute("PRAGMA max_page_count = 100000")
    restarted = Recorder(db, Config())
    after = record(restarted, *visit("next", ada))
    check_story(published + after)
    assert replay(restarted, Position(published[-1].epoch, published[-1].seq)) == (after, [None])


def test_a_locked_database_is_waited_for_and_is_no_outage(tmp_path, recorder):
    with database.opened(tmp_path) as other, database.transaction(other), pytest.raises(JournalBusy):
        record(recorder, started(1))
    assert [event.seq for event in record(recorder, started(1))] == [1]


def test_one_visit_makes_one_name_that_is_no_repeat(ada):
    cooldown = Cooldown()

    def repeat(item, now):
        return getattr(cooldown.mark(item.event, now, 60), "repeat", None)

    assert repeat(recognized(1, ada), 0) is False
    assert repeat(recognized(2, ada, "yard"), 1) is False
    repeat(ended(1, ada), 100)  # the cooldown runs from when they leave
    cooldown.sweep(150, lambda camera: 60)
    assert repeat(recognized(3, ada), 150) is True
    repeat(ended(3, ada), 151)
    assert repeat(recognized(4, ada), 212) is False
    repeat(retracted(4, ada), 213)
    assert repeat(recognized(5, ada), 214) is False


def test_the_cooldown_outlasts_a_restart_and_can_differ_by_camera(db, ada):
    config = Config(cooldown_s=600, cameras={"door": {"url": "a"}, "yard": {"url": "a", "cooldown_s": 0}})
    record(Recorder(db, config), *visit(1, ada), *visit(2, ada, "yard"))
    events = record(Recorder(db, config), *visit(3, ada), *visit(4, ada, "yard"))
    assert (events[1].repeat, events[4].repeat) == (True, False)


def test_a_damaged_page_is_a_gap_and_stops_neither_replay_nor_retention(tmp_path, db, recorder, ada):
    published = record(recorder, *crowd(ada, 100))
    db.close()
    content = bytearray((tmp_path / database.FILE_NAME).read_bytes())
    page = content.index(b'"seq":150,') // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    (tmp_path / database.FILE_NAME).write_bytes(content)
    with database.opened(tmp_path) as connection:
        recorder = Recorder(connection, Config(journal={"max_mb": 0.01}))
        events, [missed] = replay(recorder)
        assert (len(events) + missed, events[-1]) == (300, published[-1])
        recorder.tidy()
        assert "cannot be removed" in recorder.damage


def test_a_stop_that_can_store_nothing_says_so_and_ends_no_track_twice(db, ada, caplog):
    notes = Notes()
    recorder = Recorder(db, Config(), notes)
    published = record(recorder, started("early")) + fill_disk(db, recorder, ada)
    published += record(recorder, started("x" * 9000), Interrupt(None))
    recorder.close()
    assert "published events are LOST" in caplog.text
    db.execute("PRAGMA max_page_count = 100000")
    restarted = Recorder(db, Config(), notes)
    assert record(restarted, Interrupt(None)) == []
    record(restarted, started("next"))
    assert replay(restarted, Position(published[0].epoch, 1))[1] == [None]
    assert [one.track for one in journal.open_tracks(db)] == ["next"]
