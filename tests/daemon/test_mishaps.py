"""Clocks that jump, disks that fill and databases that are swapped, under a real daemon."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from faceocc_stream.client import OLDEST, Client, Gap, Position
from faceocc_stream.store import database, journal
from harness.media import photo_counts
from harness.mishaps import YEAR_S, WrongClock, fill, small_disk
from harness.servers import FACEOCC, PATIENCE_S, Daemon, check_story, faceocc, until

pytestmark = pytest.mark.usefixtures("models")


def stored(data):
    with database.opened(data) as connection:
        return [event for _, event in reversed(journal.search(connection, limit=10**6))]


def position_of(event):
    return Position(event.epoch, event.seq)


def test_a_clock_that_jumps_loses_nothing_and_replays_nothing_old_as_new(tmp_path, data, vigil):
    clock = WrongClock(tmp_path)
    with Daemon(tmp_path, {"door": vigil}, data=data, env=clock.env, console={"snapshot_days": 1}) as daemon:
        named = daemon.wait_for(type="identity.recognized")
        for number, ahead_s in enumerate((YEAR_S, 0, -3600), 1):
            clock.set(ahead_s)
            until(lambda number=number: daemon.log().count("the clock has gone") == number)
        with Client(daemon.events) as newcomer:
            assert newcomer.receive(3) is None
        assert daemon.stop() == 0
        clock.set(YEAR_S)
        daemon.start()
        until(lambda: daemon.metric("journal_bytes"))
        daemon.wait_for(type="identity.recognized", after=named)
        daemon.finish()
    assert stored(data) == daemon.heard
    with database.opened(data) as connection:
        assert connection.execute("SELECT 1 FROM snapshots WHERE track = ?", (named.track,)).fetchone()


def test_a_damaged_event_is_a_gap_and_a_report(tmp_path, data, vigil):
    with Daemon(tmp_path, {"door": vigil}, data=data) as daemon:
        daemon.wait_for(type="identity.recognized")
        daemon.finish()
        with closing(sqlite3.connect(data / database.FILE_NAME)) as connection, connection:
            connection.execute("UPDATE events SET body = CAST(x'7bff' AS TEXT) WHERE seq = 2")
        daemon.start()
        with Client(daemon.events, after=OLDEST) as client:
            first, gap, third = (client.receive(PATIENCE_S) for _ in range(3))
        assert (first.seq, gap.missed, third.seq) == (1, 1, 3)
        assert "stored events are damaged" in daemon.log()
        assert "the journal has damaged events: 1" in faceocc("check", "--data", data).stdout
        saved = faceocc("backup", "--data", data, tmp_path / "saved.db")
        assert (saved.returncode, "1 damaged event" in saved.stderr) == (3, True)
        assert daemon.stop() == 0


def moved(data, backup, older):
    for path in data.glob("faceocc.db*"):
        path.rename(backup.with_name(path.name))


MISHAPS = {
    "moved": moved,
    "replaced": lambda data, backup, older: shutil.copy(backup, data / "new").rename(data / database.FILE_NAME),
    "overwritten by a backup": lambda data, backup, older: shutil.copyfile(backup, data / database.FILE_NAME),
    "overwritten by a copy": lambda data, backup, older: shutil.copyfile(older, data / database.FILE_NAME),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_daemon_lets_go_of_a_database_that_is_swapped(tmp_path, data, vigil, mishap):
    backup, older = tmp_path / "saved.db", shutil.copy(data / database.FILE_NAME, tmp_path / "older.db")
    with Daemon(tmp_path, {"door": vigil}, data=data) as daemon:
        faceocc("backup", "--data", data, backup, check=True)
        named = daemon.wait_for(type="identity.recognized", person="Ada")
        MISHAPS[mishap](data, backup, older)
        if mishap == "moved":
            assert daemon.process.wait(PATIENCE_S) == 1
            with pytest.raises(AssertionError, match="taken from under the daemon"):
                daemon.start()
            assert named in stored(tmp_path)
            faceocc("restore", "--data", data, backup, check=True)
        faceocc("forget", "--data", data, "Ada", check=True)
        assert daemon.process.wait(PATIENCE_S) == 1
        assert "was moved or replaced" in daemon.log()
        with database.opened(data) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert photo_counts(data) == {"Bob": 4}
        faceocc("forget", "--data", data, "Bob", check=True)  # beside him, Ada would be a near miss and get no verdict
        daemon.start()
        with Client(daemon.events, after=position_of(named)) as client:
            assert any(isinstance(client.receive(PATIENCE_S), Gap) for _ in range(2))  # a restore first ends the track
            later = next(event for event in client if event.type.startswith("identity"))
        assert (later.type, later.epoch != named.epoch) == ("identity.unknown", True)


def test_an_older_database_never_reuses_seq_and_every_subscriber_is_told(tmp_path, data, vigil):
    with Daemon(tmp_path, {"door": vigil}, data=data) as daemon:
        first = daemon.wait_for(type="identity.recognized")
        assert daemon.stop() == 0
        older = shutil.copy(data / database.FILE_NAME, tmp_path / "older.db")
        daemon.start()
        second = daemon.wait_for(type="identity.recognized", after=first)
        assert daemon.stop() == 0
        shutil.copyfile(older, data / database.FILE_NAME)
        daemon.start()
        for last in (first, second):
            with Client(daemon.events, after=position_of(last)) as client:
                heard = []
                while getattr(event := client.receive(PATIENCE_S), "epoch", first.epoch) == first.epoch:
                    heard.append(event)
            assert (type(heard[-1]), event.seq) == (Gap, 1)


def test_on_a_full_disk_forget_works_and_a_stop_keeps_every_event(tmp_path, enrolled, vigil, cast):
    with small_disk(tmp_path / "disk", 24) as disk:
        data = shutil.copytree(enrolled, disk / "data", ignore=shutil.ignore_patterns("reserve"))
        with Daemon(tmp_path, {"door": vigil}, data=data) as daemon:
            daemon.wait_for(type="identity.recognized", person="Ada")
            fill(disk)
            daemon.configure({"door": vigil, **{name: {"url": cast.clip, "loop": True} for name in ("a", "b")}})
            until(lambda: "CANNOT JOURNAL" in daemon.log())
            daemon.finish()
            assert "events held in memory are now stored" in daemon.log()
            daemon.configure({"door": vigil})
            (disk / "filler").unlink()
            daemon.start()
            daemon.wait_for(type="identity.recognized", after=daemon.heard[-1])
            fill(disk)
            assert faceocc("forget", "--data", data, "Ada").returncode == 0
            until(lambda: daemon.metric("gallery_people") == 1)
            assert daemon.stop() == 0
        check_story(stored(data))
        assert not any(b"Ada" in path.read_bytes() for path in data.glob("faceocc.db-*"))
        fill(disk)
        assert faceocc("forget", "--data", data, "Bob").returncode == 0
        assert photo_counts(data) == {}


def test_an_emptied_configuration_or_database_is_refused_at_the_start(tmp_path, data):
    daemon, backup = Daemon(tmp_path, data=data), tmp_path / "saved.db"
    faceocc("backup", "--data", data, backup, check=True)
    saved = backup.read_bytes()
    os.truncate(data / database.FILE_NAME, 0)
    with pytest.raises(AssertionError, match=r"faceocc\.db is empty"), daemon:
        pass
    assert "is empty" in faceocc("backup", "--data", data, backup, "--force").stderr
    (data / database.FILE_NAME).unlink()
    database.connect(data).close()
    assert "has never had" in faceocc("backup", "--data", data, backup, "--force").stderr
    assert backup.read_bytes() == saved
    daemon.config_path.write_text("")
    with pytest.raises(AssertionError, match=r"faceocc\.toml is empty"), daemon:
        pass


@pytest.mark.parametrize("number", [15, 1, 9])
def test_a_backup_that_is_stopped_leaves_no_faces_behind(tmp_path, data, number):
    with database.opened(data) as connection:
        connection.execute("INSERT INTO snapshots (track, taken, picture) VALUES ('t', 0, zeroblob(80e6))")
    (folder := tmp_path / "saved").mkdir()
    command = [*FACEOCC, "backup", "--data", data, folder / "1.db"]
    with subprocess.Popen(command) as backup:
        until(lambda: list(folder.glob("*/draft")), pause_s=0.001)
        backup.send_signal(number)
    if number == 9:  # the next backup clears up
        faceocc("backup", "--data", data, folder / "1.db", "--force", check=True)
    assert {path.name for path in folder.iterdir()} <= {"1.db"}


def test_the_link_has_the_running_daemons_port(tmp_path):
    with Daemon(tmp_path) as daemon:
        link = faceocc("token", "--link", "--data", daemon.data).stdout
    assert link.startswith(f"http://127.0.0.1:{daemon.http_port}/#token=")
    assert faceocc("token", "--link", "--data", daemon.data).stdout.startswith("http://127.0.0.1:8750/")
