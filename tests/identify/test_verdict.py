from dataclasses import replace

import numpy as np
import pytest

from faceocc_stream.identify.look import Match
from faceocc_stream.identify.verdict import Verdict


def match(person, chance, *, false_alarm=0.001, needed=1e-6):
    """By default, of a face that is seen well."""
    return Match(person, person, 0.5, chance, np.zeros(1), false_alarm, needed)


def changes(*matches, promises=None):
    verdict, promises = Verdict(0.005), promises or [1.0] * len(matches)
    told = [change for second, one in enumerate(matches) for change in verdict.weigh(one, second, promises[second])]
    return [f"{change.kind} {change.match.person}" for change in told + verdict.close()], verdict.outcome


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ([], ([], "not_seen_well")),
        ([("a", 1e-3), ("a", 1e-4), ("a", 0.1), ("a", 1e-3)], (["recognized a"], "recognized")),
        ([("a", 0.9)] * 5 + [("a", 1e-3)], (["unknown a", "recognized a"], "recognized")),
        ([("a", 1e-3), ("b", 1e-3)], (["recognized a", "retracted a", "recognized b"], "recognized")),
        ([("a", 1e-3), ("b", 0.9), ("a", 1e-3)], (["recognized a"], "recognized")),
        ([("a", 1e-3), ("b", 0.9), ("b", 0.9)], (["recognized a", "retracted a", "unknown b"], "unknown")),
    ],
)
def test_what_matches_amount_to(looks, expected):
    assert changes(*(match(*look) for look in looks)) == expected


@pytest.mark.parametrize("poor", [{"false_alarm": 0.2}, {"needed": 0.1}], ids=["in between", "could not be named"])
def test_a_face_that_may_be_enrolled_is_not_called_unknown(poor):
    assert changes(*[match("a", 0.9, **poor)] * 6) == ([], "not_seen_well")


def test_a_near_miss_is_not_called_unknown():
    assert changes(*[match("a", 0.01)] * 6) == ([], "not_seen_well")


def test_nobody_is_called_unknown_while_the_view_of_them_improves():
    matches = [*[match("a", 0.9)] * 4, match("a", 1e-3)]
    assert changes(*matches, promises=[0.3, 0.4, 0.5, 0.6, 0.8]) == (["recognized a"], "recognized")


def test_a_better_look_is_taken_sooner_than_a_like_one_and_that_sooner_than_a_worse():
    verdict = Verdict(0.005)
    verdict.weigh(match("a", 0.9, needed=1), 0, 0.5)
    waits = [next(s for s in np.arange(0, 9, 0.05) if verdict.wants_look(s, promise)) for promise in (0.7, 0.5, 0.2)]
    assert waits[0] < waits[1] < waits[2]


@pytest.mark.parametrize(
    ("chances", "outcome"),
    [
        ((0.004, 0.03), "not_seen_well"),
        ((0.004, 0.004), "recognized"),
        ((0.004,), "recognized"),
        ((1e-4, 0.03), "recognized"),
    ],
)
def test_a_narrow_match_on_an_approaching_face_waits_for_the_next_look_or_the_end(chances, outcome):
    looks = (replace(match("a", chance), quality=0.4 + step / 10) for step, chance in enumerate((0.04, *chances)))
    assert changes(*looks)[1] == outcome
