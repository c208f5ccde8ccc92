import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from benchmarks.papers.contiguous import represent_contiguous
from faceocc_stream.identify.sparse import lasso, represent, robust_lasso

few = settings(max_examples=25)


def reference_lasso(atoms, target, penalty):
    model = Lasso(penalty / len(target), fit_intercept=False, tol=1e-11, max_iter=500_000)
    return model.fit(atoms.T, target).coef_


def problem(seed, count, size):
    rng = np.random.default_rng(seed)
    atoms = rng.normal(size=(count, size)) + rng.normal(size=size)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    return atoms, atoms[0] - 0.4 * atoms[-1] + rng.normal(0, 0.03, size)


@few
@given(st.integers(0, 999), st.integers(1, 200), st.integers(20, 130), st.floats(0.01, 0.5))
def test_lasso_agrees_with_scikit_learn(seed, count, size, penalty):
    atoms, target = problem(seed, count, size)
    np.testing.assert_allclose(lasso(atoms, target, penalty), reference_lasso(atoms, target, penalty), atol=1e-5)


@few
@given(st.integers(0, 999), st.integers(2, 80))
def test_error_term_agrees_with_the_extended_dictionary(seed, count):
    atoms, target = problem(seed, count, 100)
    target[:15] += 0.5
    expected = reference_lasso(np.vstack([atoms, np.eye(100) * 0.08 / 0.04]), target, 0.08)
    coefficients, error = robust_lasso(atoms, target, 0.08, 0.04, steps=80)
    np.testing.assert_allclose(coefficients, expected[:count], atol=1e-3)
    np.testing.assert_allclose(error, expected[count:] * 0.08 / 0.04, atol=1e-3)


def test_repeated_atoms_share_one_coefficient():
    atoms, target = problem(0, 10, 3000)
    once = represent(atoms, np.arange(10), target)
    six_times = represent(np.tile(atoms, (6, 1)), np.tile(np.arange(10), 6), target)
    np.testing.assert_allclose(six_times.residuals, once.residuals, atol=1e-3)


def test_missing_entries_have_no_say():
    atoms, target = problem(1, 30, 200)
    visible = np.arange(200) >= 90
    clean = represent(atoms, np.arange(30) // 2, target, visible=visible, tolerance=0.3)
    target[:90] = 50
    spoilt = represent(atoms, np.arange(30) // 2, target, visible=visible, tolerance=0.3)
    np.testing.assert_array_equal(spoilt.residuals, clean.residuals)
    assert spoilt.best == 0
    assert not spoilt.error[:90].any()


def test_concentration_tells_a_member_from_a_stranger():
    rng = np.random.default_rng(0)
    atoms, labels = rng.normal(size=(40, 128)), np.arange(40) // 2 * 7
    member = represent(atoms, labels, atoms[10] + atoms[11] + rng.normal(0, 0.5, 128))
    stranger = represent(atoms, labels, rng.normal(size=128))
    assert member.best == 35
    assert member.concentration > 0.8 > 0.3 > stranger.concentration
    assert member.residuals.min() < 0.5 < 0.9 < stranger.residuals.min()


def test_error_terms_see_past_an_occluder_that_nothing_detected(orl):
    def vector(photo):
        return cv2.resize(photo, (23, 28), interpolation=cv2.INTER_AREA).ravel()

    atoms = np.array([vector(photo) for photos in orl.values() for photo in photos[:5]])
    labels, probes = np.repeat(list(orl), 5), [photos[5].copy() for photos in orl.values()]
    for probe in probes:
        probe[56:, 20:] = 255 * (np.indices((56, 72))[0] % 28 < 20)

    def right(method=represent, **options):
        results = [method(atoms, labels, vector(probe), sparsity=0.01, **options) for probe in probes]
        return sum(result.best == person for result, person in zip(results, orl, strict=True))

    assert right() + 8 <= right(tolerance=0.05) < right(represent_contiguous, shape=(28, 23))
    assert right(represent_contiguous, shape=(28, 23)) >= 30


@pytest.mark.parametrize("options", [{}, {"tolerance": 0.2}])
def test_nothing_to_go_on_explains_nothing(options):
    atoms, target = problem(2, 4, 50)
    labels = np.array([0, 0, 1, 1])
    for result in (
        represent(atoms, labels, np.zeros(50), **options),
        represent(atoms * 0, labels, target, **options),
        represent(atoms, labels, target, visible=np.zeros(50, bool), **options),
    ):
        assert result.residuals.tolist() == [1, 1]
        assert result.concentration == 0
    assert represent(atoms[:0], labels[:0], target, **options).residuals.size == 0
    assert represent(atoms[:1], labels[:1], target, **options).concentration == 1
