import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.store.folder.wall_clock import MAX_STRETCHES, STEP_S, WallClock

START, DAY = 1.8e9, 86400
ERRORS = st.floats(-1e8, 1e8)


def started():
    clock = WallClock()
    clock.read(START, 0)
    return clock


@given(st.lists(st.tuples(ERRORS, st.integers(1, 10)), max_size=60))
def test_within_an_hour_of_any_jumps_the_true_time_is_never_ruled_out(jumps):
    clock, now_s = started(), 0
    for error_s, readings in jumps:
        for _ in range(readings):
            now_s += 6
            clock.read(START + now_s + (error_s if abs(error_s) > 20 * STEP_S else 0), 6)
            assert clock.earliest - STEP_S <= START + now_s <= clock.latest + STEP_S
    assert len(clock.stretches) <= MAX_STRETCHES
    assert len(msgspec.json.encode(clock)) < 2000


@given(ERRORS)
def test_a_step_that_lasts_is_believed(step_s):
    clock = started()
    for now_s in range(60, 4100, 60):
        clock.read(START + step_s + now_s, 60)
    assert clock.earliest == clock.latest == pytest.approx(START + step_s + now_s, abs=1)


def test_a_daemon_that_runs_ten_minutes_a_day_still_follows_the_calendar():
    clock = started()
    for day in range(1, 41):
        for minute in range(10):
            clock.read(START + day * DAY + 60 * minute, 60 * bool(minute))
    assert 31 * DAY < clock.earliest - START < 35 * DAY


@pytest.mark.parametrize("error_s", [365 * DAY, -365 * DAY])
def test_only_the_step_back_to_the_truth_undoes_anything(error_s):
    clock = started()
    assert clock.read(START + error_s + 10, 10).undoes is None
    first, last = clock.read(START + 30, 20).undoes
    assert START + error_s - 100 < first <= START + error_s + 10 < START + error_s + 30 <= last < START + error_s + 100
