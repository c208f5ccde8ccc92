import time
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from faceocc_stream.service.publish import housekeeper
from faceocc_stream.settings.config import Config
from faceocc_stream.store import database, journal
from faceocc_stream.store.folder.wall_clock import WallClock
from tests.service.publish.stories import started

DAY = 86400


class Site:
    """A journal and its housekeeper, on a time line that the test moves along."""

    def __init__(self, connection, monkeypatch):
        self.connection, self.now, self.error_s = connection, time.time(), 0
        clocks = SimpleNamespace(time=lambda: self.now + self.error_s, monotonic=lambda: self.now)
        monkeypatch.setattr(housekeeper, "time", clocks)
        journal.start_epoch(connection)
        self.start(WallClock())

    def start(self, clock):
        self.keeper = housekeeper.Housekeeper(self.connection, clock)

    def happen(self, track):
        self.keeper.read_clock()
        [event] = journal.stamped([started(track).event], journal.head(self.connection))
        told = datetime.fromtimestamp(self.now + self.error_s, UTC)
        journal.write(self.connection, [event.model_copy(update={"time": told})])

    def run(self, seconds):
        for _ in range(seconds // 300):
            self.now += 300
            self.keeper.tidy(Config.model_construct())
        return [event.track for _, event in reversed(journal.search(self.connection))]


@pytest.fixture
def site(tmp_path, monkeypatch):
    with closing(database.connect(tmp_path)) as connection:
        yield Site(connection, monkeypatch)


@pytest.mark.parametrize("error_s", [365 * DAY, 10 * DAY, -10 * DAY, -365 * DAY])
def test_every_event_goes_at_its_real_age_after_a_jump_that_is_undone(site, error_s):
    site.happen("before")
    site.run(29 * DAY)
    site.error_s = error_s
    site.happen("meanwhile")
    assert site.run(3600) == ["before", "meanwhile"]
    site.error_s = 0
    site.happen("after")
    assert site.run(29 * DAY) == ["meanwhile", "after"]
    assert site.run(DAY + 600) == []


def test_events_from_the_future_go_with_the_next_old_one(site):
    site.error_s = 365 * DAY
    site.happen("future")
    site.run(DAY)
    site.error_s = 0
    site.start(WallClock())
    site.happen("old")
    assert site.run(29 * DAY) == ["future", "old"]
    site.happen("young")
    assert site.run(2 * DAY) == ["young"]


def test_after_a_long_stop_old_events_go_within_about_an_hour(site):
    site.happen("old")
    site.now += 40 * DAY
    site.start(WallClock())
    assert (site.run(3600), site.run(900)) == (["old"], [])
