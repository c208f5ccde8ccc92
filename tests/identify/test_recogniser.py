import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.identify.calibration import false_match
from faceocc_stream.identify.gaps import GAPS, nearest_gap
from faceocc_stream.identify.look import Look, Probe
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.identify.verdict import Verdict
from tests.watching import face, features, parts, recogniser

SKIN = (0.65, 0.8, 1.0)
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
    chance = false_match
    here = chance(surprise, people, looks)
    assert 0 <= here <= 1
    assert here <= min(chance(surprise - 0.1, people, looks), chance(surprise, people + 1, looks))
    assert here <= chance(surprise, people, looks + 1)


def probe(person, clarity, turn=0.0):
    vector = features(person)[0][0]
    return Probe(vector, np.ones_like(vector), 0, clarity, turn)


def test_one_close_look_outweighs_ten_distant_blurs(models):
    gallery, memory = recogniser([5, 10]), np.zeros(0)
    for one in [*[probe(10, 0.3)] * 5, probe(5, 0.75), *[probe(10, 0.3)] * 5]:
        match = gallery.weigh(one, memory)
        memory = match.memory
    assert (match.person, match.false_match < 0.005) == ("s5", True)


@pytest.mark.parametrize(("clarity", "turn", "telling"), [(0.78, 0, True), (0.4, 0, False), (0.78, 1, False)])
def test_only_a_clear_frontal_look_tells_a_stranger(models, clarity, turn, telling):
    verdict = Verdict(0.005)
    verdict.weigh(recogniser(range(1, 13)).weigh(probe(30, clarity, turn), np.zeros(0)), 0, 1)
    assert verdict.outcome == ("unknown" if telling else "not_seen_well")


def test_a_colour_photo_names_a_grey_and_grainy_look(models):
    encoder, rng = parts()[2], np.random.default_rng(0)
    gallery = Recogniser(encoder)
    for person in range(1, 13):
        gallery.put(str(person), f"s{person}", [encoder.enrol((face(person, 1)[..., None] * SKIN).astype(np.uint8))])
    night = (20 + 0.4 * face(5, 0) + rng.normal(0, 5, ALL.shape)).astype(np.uint8)
    match = gallery.match(Look(night, ALL))
    assert (match.person, match.false_match < 0.005) == ("s5", True)
