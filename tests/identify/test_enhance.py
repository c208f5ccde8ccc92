import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.faces import WHOLE
from faceocc_stream.identify.enhance import clarity, enhance
from harness.media import likeness
from tests.watching import face

PEOPLE = range(1, 11)


def grainy(picture):
    return (20 + 0.25 * picture + np.random.default_rng(0).normal(0, 6, picture.shape)).clip(0, 255).astype(np.uint8)


def distant(picture):
    return cv2.resize(cv2.resize(picture, (20, 20), interpolation=cv2.INTER_AREA), (112, 112))


@pytest.mark.parametrize("spoil", [grainy, distant, lambda picture: cv2.blur(picture, (17, 1))])
def test_clarity_falls_for_every_face_that_is_spoilt(models, spoil):
    assert all(clarity(spoil(face(one, 0)), WHOLE) < clarity(face(one, 0), WHOLE) - 0.08 for one in PEOPLE)


def test_grain_is_damped(models):
    before = [1 - likeness(grainy(face(one, 0)), face(one, 0)) for one in PEOPLE]
    after = [1 - likeness(enhance(grainy(face(one, 0)), WHOLE)[0][..., 1], face(one, 0)) for one in PEOPLE]
    assert np.mean(after) < np.mean(before) / 2


@given(st.integers(0, 255), st.integers(0, 255), st.floats(0, 1))
def test_any_picture_and_mask_give_a_face_and_a_clarity(level, contrast, seen):
    rng = np.random.default_rng(0)
    picture = (level + contrast * rng.random((112, 112, 3))).clip(0, 255).astype(np.uint8)
    enhanced, clear = enhance(picture, rng.random((112, 112)) < seen)
    assert 0 <= enhanced.min() <= enhanced.max() <= 255
    assert 0 <= clear <= 1
