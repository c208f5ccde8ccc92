from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.demo import stage
from faceocc_stream.detect.leaves import LeafGate
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.detect.motion_gate import MotionGate
from faceocc_stream.detect.search import OVERLAP, TILE, Search, _spans
from faceocc_stream.faces import coloured
from faceocc_stream.networks import roomy
from tests.watching import frame, leafy, parts, portrait

HALL = cv2.resize(stage.backdrop(), (1920, 1080))


@given(
    st.integers(1, 4096).flatmap(lambda limit: st.tuples(st.just(limit), st.integers(0, limit), st.integers(0, limit))),
    st.sampled_from([1, 2, 4, 8]),
)
def test_tiles_cover_their_window_inside_the_picture(stretch, shrink):
    limit, start, end = stretch[0], min(stretch[1:]), max(stretch[1:])
    spans = _spans(start, end - start, limit, shrink)
    assert all(first >= 0 and first + side <= limit and side <= TILE * shrink for first, side in spans)
    assert spans[0][0] <= start
    assert sum(spans[-1]) >= end
    assert all(sum(one) - other[0] >= OVERLAP * shrink - 1 for one, other in pairwise(spans))


def test_tiles_are_padded_to_few_shapes():
    sizes = [(height, width) for height in range(1, TILE + 1, 7) for width in range(1, TILE + 1, 7)]
    assert all(np.greater_equal(roomy(*size), size).all() for size in sizes)
    assert len({roomy(*size) for size in sizes}) <= 10


@pytest.mark.parametrize("scale", [0.5, 1, 2.5, 6])
@pytest.mark.parametrize("barred", [False, True])
def test_faces_of_every_size_are_found(models, scale, barred):
    picture = HALL.copy()
    stage.draw(picture, portrait(5), 900, 500, scale=scale)
    if barred:
        picture[:, np.arange(1920) % (35 * scale) < 14 * scale] = 50
    reach = int(70 * scale)
    window = (900 - reach, 500 - reach, 2 * reach, 2 * reach)
    search = Search(parts()[1], load_locator())
    found = [one for step in range(3) for one in search.find(picture, [window], step / 5)]
    x, y, width, height = found[0].box
    assert (x + width / 2, y + height / 2, width) == pytest.approx((900, 500, 75 * scale), abs=18 * scale)


def test_the_gate_opens_for_a_walker_and_not_for_noise_or_a_lamp():
    gate, rng = MotionGate(), np.random.default_rng(0)
    for gain in (1, 1, 1.2, 0.6, 1):
        assert gate.windows(cv2.convertScaleAbs(gain * frame() + rng.normal(0, 4, (270, 480)))) == []
    [(x, _, width, _)] = gate.windows(frame((5, 240, 130)))
    assert 100 < x < 200 < 280 < x + width < 380
    assert gate.windows(frame((5, 250, 130)), [(100, 40, 300, 230)]) == []


def test_a_covered_face_is_found_soon_when_all_of_the_picture_moves(models):
    search, everything = Search(parts()[1], load_locator()), [(0, 0, 1920, 1080)]

    def searches_until_found(x, y, start_s):
        picture = HALL.copy()
        stage.draw(picture, portrait(5), x, y)
        stage.railing(picture)
        for count in range(1, 50):
            for one in search.find(picture, everything, start_s + count / 5):
                if np.hypot(one.box[0] + one.width / 2 - x, one.box[1] + 0.65 * one.width - y) < 30:
                    search.expect(one.warp, start_s + count / 5)
                    return count
        return None

    assert searches_until_found(1700, 900, 0) <= 12
    assert max(searches_until_found(1700, 900, start_s) for start_s in (10, 20, 30)) <= 2


def test_a_face_behind_swaying_leaves_opens_the_leaf_gate_and_they_do_not():
    gate = LeafGate()
    for step in range(12):
        windows = gate.windows(leafy(HALL, step))
    assert windows == []
    picture = HALL.copy()
    stage.draw(picture, portrait(5), 900, 500)
    [(x, y, width, height)] = gate.windows(leafy(picture, 12))
    assert 700 < x < 870 < 930 < x + width < 1100
    assert y < 480 < 520 < y + height
    assert gate.windows(coloured(HALL)) is None
