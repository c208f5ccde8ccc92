"""Each fast path of Lin and Tang's method against a plain, slow statement of its equations."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax

from faceocc_stream.faces import FACE_SIZE
from faceocc_stream.occlusion.fill import spread
from faceocc_stream.occlusion.mask import graph_cut
from faceocc_stream.occlusion.prior import AROUND, CELL, load_prior
from faceocc_stream.occlusion.subspace import Subspace
from faceocc_stream.repair.belief import AFFINITY, solve_belief
from faceocc_stream.repair.local import local_energies, references_of
from faceocc_stream.repair.sampling import CANDIDATES, sample

few = settings(max_examples=12)
seeds = st.integers(0, 9999)


def toy(seed, side=6):
    """A small model, a face, and G as (18) and (20) define it."""
    rng = np.random.default_rng(seed)
    mean, values, *basis = rng.normal(size=(6, side, side)).astype(np.float32)
    model = Subspace(mean, np.stack(basis), rng.uniform(0.1, 1, (side, side)).astype(np.float32))
    return model, values, np.linalg.inv(model.rows.T @ model.rows + np.diag(model.noise.ravel())) / 2


def likely_face(seed):
    rng, model = np.random.default_rng(seed), load_prior().subspace
    face = model.render(rng.normal(size=len(model.basis))) + rng.normal(0, 0.1, model.mean.shape)
    return face.astype(np.float32)


def patch_of(row, column):
    return tuple((AROUND + np.array([row, column])).clip(0, FACE_SIZE - 1).T)


def hypotheses(values, row, column):
    """For each reference patch: its centre value, its belief (23, 24), and its sigma_l squared."""
    centres, surrounds, variances, shares = (
        one[row // CELL, column // CELL] for one in vars(load_prior().patterns).values()
    )
    around = values[patch_of(row, column)].astype(float)
    distances = np.square(around - around.mean() - surrounds).sum(axis=1)
    beliefs = softmax(np.log(shares) - distances / (2 * variances) - len(around) / 2 * np.log(variances))
    return centres + around.mean(), beliefs, 2 * variances


def phi(value, centres, beliefs, widths):
    return beliefs @ np.exp(-np.square(value - centres) / widths)


@few
@given(seeds)
def test_global_energy_is_the_dense_quadratic_form(seed):
    model, values, g = toy(seed)
    deviation = (values - model.mean).ravel()
    assert model.energy(values) == pytest.approx(deviation @ g @ deviation, rel=1e-3)


@few
@given(seeds)
def test_the_latent_fit_is_the_gaussians_conditional_mean(seed):
    model, values, g = toy(seed)
    seen = np.random.default_rng(seed).random(values.size) < 0.6
    deviation = (values - model.mean).ravel()
    expected = -np.linalg.solve(g[~seen][:, ~seen], g[~seen][:, seen] @ deviation[seen])
    fitted = model.render(model.latent(values, seen.reshape(values.shape))) - model.mean
    np.testing.assert_allclose(fitted.ravel()[~seen], expected, atol=2e-3)


def test_local_energies_follow_equations_22_to_26():
    values = likely_face(0)
    energies = local_energies(values, load_prior().patterns)
    for place in [(0, 0), (111, 111), (0, 57), *map(tuple, np.random.default_rng(0).integers(112, size=(200, 2)))]:
        assert energies[place] == pytest.approx(-np.log(phi(values[place], *hypotheses(values, *place))), abs=0.01)


@few
@given(seeds)
def test_the_belief_map_solves_the_dense_quadratic_programme(seed):
    model, values, g = toy(seed)
    rng, side = np.random.default_rng(seed), len(values)
    costs = rng.normal(-2, 2, values.shape).astype(np.float32)
    places = np.indices(values.shape).reshape(2, -1).T
    affinity = AFFINITY * (np.abs(places[:, None] - places).sum(axis=2) == 1)
    laplacian = np.diag(affinity.sum(axis=1)) - affinity

    def objective(b):
        deviation = b * (values - model.mean).ravel()
        return 2 * b @ laplacian @ b + deviation @ g @ deviation + costs.ravel() @ b

    slow = minimize(objective, np.ones(side**2), bounds=[(0, 1)] * side**2, tol=1e-12).x
    np.testing.assert_allclose(solve_belief(values, costs, model).ravel(), slow, atol=0.02)


@few
@given(seeds)
def test_the_graph_cut_finds_the_best_of_all_masks(seed):
    rng = np.random.default_rng(seed)
    odds, (right, down) = rng.normal(0, 2, (3, 4)), rng.uniform(0, 1.5, (2, 3, 4))
    masks = np.array(list(product((False, True), repeat=12))).reshape(-1, 3, 4)
    terms = ~masks * odds, np.diff(masks, axis=2) * right[:, :-1], np.diff(masks, axis=1) * down[:-1]
    np.testing.assert_array_equal(graph_cut(odds, right, down), masks[sum(t.sum(axis=(1, 2)) for t in terms).argmin()])


def table_1(start, visible, model, weights, draws):
    rows, noise = model.rows.astype(float), model.noise.ravel().astype(float)
    inner = np.linalg.inv(np.eye(len(rows)) + rows / noise @ rows.T)
    hidden = [tuple(place) for place in np.argwhere(~visible)]
    g_rows = {}
    for place in hidden:
        j = np.ravel_multi_index(place, start.shape)
        row = -(rows[:, j] / noise[j] @ inner @ rows) / noise
        row[j] += 1 / noise[j]
        g_rows[place] = row.reshape(start.shape) / 2
    values, confidence = start.astype(float), visible.astype(float)
    for cycle in draws:
        waiting = list(hidden)
        while waiting:
            parents = [float(np.float32(confidence[patch_of(*place)].mean())) for place in waiting]
            place = waiting.pop(np.argmax(parents))
            deviation = confidence * values + (1 - confidence) * start - model.mean
            deviation[place] = 0
            g, others = g_rows[place][place], np.vdot(g_rows[place], deviation)
            references = hypotheses(values, *place)
            candidates = list(references[0][np.argsort(-references[1])[:CANDIDATES]]) if weights[1] else []
            candidates += [model.mean[place] - others / g] if weights[0] else []  # (29)
            offsets = np.array(candidates) - model.mean[place]
            local = -np.log([phi(value, *references) for value in candidates])
            chances = softmax(
                -weights[0] * (2 * others * offsets + g * offsets**2) - weights[1] * local
            )  # (27, 30, 31)
            drawn = np.searchsorted(chances.cumsum(), cycle[place])
            if max(parents) * chances[drawn] > confidence[place]:
                values[place], confidence[place] = candidates[drawn], max(parents) * chances[drawn]
    return values


@pytest.mark.parametrize("weights", [(1.0, 1.0), (1.0, 0.0), (0.0, 1.0)], ids=["both", "global", "local"])
def test_sampling_follows_table_1(weights):
    prior, start, visible = load_prior(), likely_face(1), np.ones((FACE_SIZE, FACE_SIZE), bool)
    visible[48:55, 34:40] = visible[:3, 109:] = False
    model, draws = prior.subspace, np.random.default_rng(0).random((2, FACE_SIZE, FACE_SIZE))
    fast = sample(
        start, visible, (model.mean, model.noise, model.factor), references_of(prior.patterns), weights, draws
    )
    assert np.abs(fast - start)[~visible].mean() > 0.03
    np.testing.assert_allclose(fast, table_1(start, visible, model, weights, draws), atol=2e-3)


def test_spreading_solves_laplaces_equation():
    values, known = likely_face(2), np.indices((FACE_SIZE, FACE_SIZE))[1] % 28 < 17
    slow = np.where(known, values, 0)
    for _ in range(600):
        padded = np.pad(slow, 1, "reflect")
        slow = np.where(
            known, values, (padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2]) / 4
        )
    assert np.abs(spread(values, known) - slow)[~known].mean() < 0.05 * values.std()
