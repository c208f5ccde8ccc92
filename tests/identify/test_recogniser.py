import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.identify.calibration import load_calibration
from faceocc_stream.identify.gaps import GAPS, nearest_gap
from faceocc_stream.identify.look import Look, Match
from faceocc_stream.identify.verdict import Verdict
from tests.watching import face, features, recogniser

ALL = np.ones((112, 112), bool)


@pytest.mark.parametrize("gap", GAPS)
def test_a_face_under_each_gap_is_named_and_a_stranger_under_it_is_not(models, gap):
    gallery, visible = recogniser(range(1, 13)), ~GAPS[gap]
    assert nearest_gap(visible) == list(GAPS).index(gap)
    known, stranger = (gallery.match(Look(face(person, 0) * visible, visible)) for person in (5, 30))
    assert known.person == "s5"
    assert known.false_match < 0.005 < stranger.false_match


def test_thin_gaps_are_left_to_the_fill():
    assert nearest_gap(np.tile(np.arange(112) % 30 > 10, (112, 1))) == 0


def test_hidden_pixels_have_no_vote_in_the_classic_profile(models):
    gallery, own, other = recogniser([5, 10], "classic"), face(5, 1, "classic"), face(10, 1, "classic")
    visible = np.tile(np.arange(112) < 48, (112, 1))
    assert gallery.match(Look(np.where(visible, own, other), visible)).person == "s5"
    assert gallery.match(Look(np.where(visible, own, other), ALL)).person == "s10"


def test_two_people_enrolled_with_one_face_are_both_unnamed(models):
    gallery = recogniser([10])
    gallery.put("a", "Twin A", features(5)[::2])
    gallery.put("b", "Twin B", features(5)[::2])
    assert gallery.match(Look(face(5, 0), ALL)).false_match > 0.2


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 6)), max_size=25))
def test_a_gallery_changed_step_by_step_equals_one_built_at_once(models, steps):
    gallery, members = recogniser([]), set()
    for add, person in steps:
        if add:
            gallery.put(f"id{person}", f"s{person}", features(person))
        else:
            gallery.remove(f"id{person}")
        members = members | {person} if add else members - {person}
    for person in range(1, 7):
        match = gallery.compare(features(person)[0])
        assert (match.person == f"s{person}") == (person in members)
        assert match.score == pytest.approx(recogniser(members).compare(features(person)[0]).score, abs=1e-5)


def test_the_shortlist_changes_no_name(models):
    short, whole = recogniser(range(1, 13), shortlist=3), recogniser(range(1, 13), shortlist=99)
    for person in range(1, 13):
        look = Look(face(person, 0), ALL)
        assert short.match(look).person == whole.match(look).person == f"s{person}"


@given(st.floats(-3, 8), st.integers(1, 10_000), st.integers(1, 1000))
def test_more_people_more_looks_and_less_surprise_each_raise_the_chance(surprise, people, looks):
    chance = load_calibration("sface").false_match
    here = chance(surprise, people, looks)
    assert 0 <= here <= 1
    assert here <= min(chance(surprise - 0.1, people, looks), chance(surprise, people + 1, looks))
    assert here <= chance(surprise, people, looks + 1)


def changes(*looks):
    verdict = Verdict(0.005)
    matches = (Match(person, person, 0.5, chance, np.zeros(1)) for person, chance in looks)
    told = [change for second, match in enumerate(matches) for change in verdict.weigh(match, second, 1.0)]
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
    assert changes(*looks) == expected
