"""Masks and recovery on real faces that the prior has never seen."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.papers.occluders import KINDS, cover
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import OVAL, crop, share, similarity
from faceocc_stream.models import load_detector
from faceocc_stream.occlusion.fill import fill, predict
from faceocc_stream.occlusion.mask import find_visible
from faceocc_stream.occlusion.prior import load_prior
from faceocc_stream.repair.local import local_energies
from faceocc_stream.repair.outliner import outline
from faceocc_stream.repair.restore import MAX_ROUNDS, restore
from faceocc_stream.repair.sampling import recover
from faceocc_stream.settings.options import Recognition

IN_PLACE = similarity(1, 0)
BARS = np.indices(OVAL.shape)[1] % 28 >= 10


@pytest.fixture(scope="module")
def faces(orl, models):
    detector = load_detector(Recognition(models=models))
    return [crop(orl[person][0], find_faces(orl[person][0], detector)[0].warp) for person in range(1, 15)]


def covered(faces, *kinds):
    rng = np.random.default_rng(0)
    return [(face, *cover(face, IN_PLACE, kinds[index % len(kinds)], rng)) for index, face in enumerate(faces)]


def overlap(marked, hidden):
    return (marked & hidden).sum() / (marked | hidden).sum()


def error(picture, truth):
    return np.square(picture.astype(float) - truth)[OVAL].sum()


def live_mask(face):
    return find_visible(face, load_prior(), belief=load_locator().read(face, IN_PLACE).belief_at(IN_PLACE))


def test_both_energies_rise_under_an_object(faces):
    prior, totals = load_prior(), np.zeros((2, 2))
    for face, under, _ in covered(faces, "object, large"):
        for total, picture in zip(totals, (face, under), strict=True):
            values = (picture - face[OVAL].mean()) / face[OVAL].std()
            total += prior.subspace.energy(values), local_energies(values, prior.patterns).sum()
    assert (totals[1] > 1.1 * totals[0]).all()


def test_the_prior_alone_finds_a_plain_occluder(faces):
    for find in (find_visible, lambda face, prior: restore(face, prior).visible):
        found = [overlap(~find(face, load_prior()) & OVAL, hidden) for _, face, hidden in covered(faces, "black disc")]
        assert np.mean(found) > 0.6


def test_the_live_mask_finds_bars_and_leaves_bare_faces_alone(faces):
    assert (
        np.mean([overlap(~live_mask(np.where(BARS, face, np.uint8(70))) & OVAL, ~BARS & OVAL) for face in faces]) > 0.75
    )
    assert np.mean([share(~live_mask(face)) for face in faces]) < 0.03


def test_the_live_mask_ignores_gain_and_offset(faces):
    for _, face, _ in covered(faces, "white disc"):
        assert np.mean(find_visible(face, load_prior()) != find_visible(0.3 * face + 100, load_prior())) < 0.005


@pytest.mark.parametrize("method", [fill, recover])
def test_recovery_restores_bars_from_the_visible_pixels_alone(faces, method):
    for face in faces:
        filled = method(face * BARS, BARS, load_prior())
        assert error(filled, face) < 0.5 * error(np.where(BARS, face, face[BARS & OVAL].mean()), face)
        np.testing.assert_array_equal(filled[BARS], face[BARS])
        np.testing.assert_array_equal(filled, method(np.where(BARS, face, np.uint8(255)), BARS, load_prior()))
        np.testing.assert_allclose(method(face / 2 + 60, BARS, load_prior()).clip(60, 187.5), filled / 2 + 60, atol=8)


def test_the_fill_leaves_no_seam(faces):
    def step(pictures):
        return np.abs(np.diff(np.array(pictures, float)))[:, np.diff(BARS) & OVAL[:, 1:]].mean()

    pasted = [np.where(BARS, face, predict(face, BARS, load_prior())[0]) for face in faces]
    assert step([fill(face, BARS, load_prior()) for face in faces]) < 1.1 * step(faces) < 0.7 * step(pasted)


def test_both_models_together_beat_either(faces):
    totals = {
        model: sum(
            error(recover(face, ~hidden, load_prior(), model=model), face) for face, _, hidden in covered(faces, *KINDS)
        )
        for model in ("global", "local", "both")
    }
    assert totals["both"] < min(totals["global"], totals["local"])


def test_sampling_is_seeded(faces):
    first, again, other = (recover(faces[0], BARS, load_prior(), seed=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_the_whole_method_settles_on_the_occluder(faces):
    cases = covered(faces, *KINDS)
    results = [restore(face, load_prior(), belief=outline(face)) for _, face, _ in cases]
    assert (
        np.mean([overlap(~result.visible, hidden) for result, (*_, hidden) in zip(results, cases, strict=True)]) > 0.7
    )
    assert np.median([result.rounds for result in results]) < MAX_ROUNDS
    assert np.mean([share(~restore(face, load_prior(), belief=outline(face)).visible) for face in faces]) < 0.03


@settings(max_examples=15)
@given(
    st.integers(0, 255),
    st.sampled_from([0, 1, 80]),
    st.sampled_from([0, 0.0003, 0.5, 1]),
    st.sampled_from([np.uint8, np.float32]),
)
def test_any_picture_and_mask_give_a_finite_face(level, contrast, seen, dtype):
    rng, prior = np.random.default_rng(level), load_prior()
    face = cv2.convertScaleAbs(rng.normal(level, contrast, OVAL.shape)).astype(dtype)
    visible = rng.random(OVAL.shape) < seen
    for result in (fill(face, visible, prior), recover(face, visible, prior)):
        assert result.dtype == dtype
        assert np.isfinite(result).all()
        np.testing.assert_array_equal(result[visible], face[visible])
    belief = visible.astype(np.float32)
    assert find_visible(face, prior, belief=belief).shape == OVAL.shape
    assert np.isfinite(restore(face, prior, belief=belief).face).all()
