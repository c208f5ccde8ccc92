"""Crashes, hangs and a full disk, each while a track is open."""

import signal
import sqlite3
import sys
from contextlib import closing

import psutil
import pytest

from faceocc_stream.client import OLDEST, Client
from harness.servers import PATIENCE_S, Daemon, running, until


@pytest.fixture
def daemon(tmp_path, data, vigil):
    with Daemon(tmp_path, {"door": vigil}, data=data) as daemon:
        yield daemon


def named(daemon, after=None):
    return daemon.wait_for(type="identity.recognized", person="Ada", after=after)


def interrupted(daemon, event):
    ended = daemon.wait_for(type="track.ended", track=event.track)
    assert (ended.outcome, ended.person) == ("interrupted", "Ada")
    return ended


def test_workers_that_crash_or_hang_are_restarted_and_their_tracks_ended(daemon):
    event = named(daemon)
    for title in ("recogniser", "camera door"):
        daemon.worker(title).kill()
    ended = interrupted(daemon, event)
    assert daemon.wait_for(type="camera.down", after=ended).state == "crashed"

    event = named(daemon, ended)
    hung = [daemon.worker(title) for title in ("recogniser", "camera door")]
    for process in hung:
        process.suspend()
    ended = interrupted(daemon, event)
    assert daemon.wait_for(type="camera.down", after=ended).state == "hung"
    named(daemon, ended)
    assert not any(map(running, hung))
    assert [daemon.metric("restarts_total", role=role) for role in ("camera", "recogniser")] == [2, 2]

    daemon.finish()


def test_a_killed_supervisor_leaves_no_child_and_its_successor_ends_its_tracks(daemon):
    event, family = named(daemon), daemon.family()
    if sys.platform == "linux":
        daemon.worker("camera door").suspend()  # so that it cannot notice by itself
    daemon.stop(signal.SIGKILL)
    until(lambda: not any(map(running, family)))
    daemon.start()
    again = named(daemon, interrupted(daemon, event))
    assert again.epoch == event.epoch
    daemon.finish(signal.SIGINT)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_with_no_room_to_write_events_go_on_under_a_new_epoch_and_are_stored_later(daemon):
    event, supervisor = named(daemon), daemon.family()[0]
    supervisor.rlimit(psutil.RLIMIT_FSIZE, (4000, psutil.RLIM_INFINITY))  # enough for the log, and for no page
    daemon.worker("camera door").kill()
    ended = interrupted(daemon, event)
    assert (ended.epoch != event.epoch, ended.seq) == (True, 1)
    named(daemon, ended)
    assert "CANNOT JOURNAL" in daemon.log()
    assert daemon.get("/healthz").status_code == 503
    until(lambda: daemon.metric("journal_up") == 0, pause_s=0.3)

    supervisor.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    until(lambda: daemon.metric("journal_up") == 1, pause_s=0.3)
    heard = list(daemon.fetch())
    daemon.stop(signal.SIGKILL)
    with closing(sqlite3.connect(daemon.data / "faceocc.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with Client(daemon.start().events, after=OLDEST) as late:
        assert [late.receive(PATIENCE_S) for _ in heard] == heard
