"""Finds the hidden pixels of a face by a graph cut (Lin and Tang, 32 to 35).

*Odds* here are logarithms: the energy of calling a pixel hidden, less that of calling it visible.
"""

import cv2
import maxflow
import numpy as np

from faceocc_stream.faces import FACE_SIZE, Face, Floats, Mask
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.occlusion.subspace import FIT_SIDE, TRUST, Subspace, enlarge, shrink

CUT_SIDE = 56
RANK = 12
"""How many directions a first fit gets. With more, it would explain the occluder too."""
FIT_ROUNDS = 3
HIDDEN_COST = 1.5
"""E_c + log(1 / eta) in (34)."""
SMOOTHNESS = 3.0
"""The cost of a border between two pixels of one shade: 1 / sigma_a^2 in (35)."""
EDGE = 0.4
"""The normalised step between two pixels at which a border costs half as much."""
BELIEF_WEIGHT = 2.0
UNTOLD = 0.5
"""The outside odds when none are given: most of a face usually shows."""
TAILS = 8.0
"""The degrees of freedom of a visible pixel's error."""


def find_visible(face: Face, prior: FacePrior, *, belief: Floats | None = None) -> Mask:
    """Which pixels of `face`, of any gain and offset, show the face.

    `belief`, 0 to 1 for each pixel, is outside evidence that it is visible. Its odds are added to the data term.
    """
    picture = shrink(face, CUT_SIDE)
    outside = np.full_like(picture, UNTOLD) if belief is None else odds_of(shrink(belief, CUT_SIDE))
    latent, gain, offset = robust_fit(picture, outside, prior.at(FIT_SIDE, RANK))
    model, values = prior.at(CUT_SIDE, RANK), (picture - offset) / gain
    odds = HIDDEN_COST - misfit(values - model.render(latent), model.noise) + BELIEF_WEIGHT * outside
    visible = graph_cut(odds, *border_costs(values, SMOOTHNESS, EDGE))
    return enlarge(visible.astype(np.float32), FACE_SIZE) > 0.5


def odds_of(belief: Floats) -> Floats:
    chance = belief.clip(0.002, 0.998)
    odds: Floats = np.log(chance / (1 - chance))
    return odds


def chance_of(odds: Floats) -> Floats:
    chance: Floats = 0.5 + 0.5 * np.tanh(odds / 2)
    return chance


def misfit(error: Floats, variance: Floats) -> Floats:
    """E_v (12): the energy of a visible pixel that is `error` from its prediction, by Student's t for heavy tails."""
    energy: Floats = (TAILS + 1) / 2 * np.log1p(error * error / (TAILS * variance)) + np.log(2 * np.pi * variance) / 2
    return energy


def robust_fit(picture: Floats, outside: Floats, model: Subspace) -> tuple[Floats, float, float]:
    """The latent face, gain and offset that explain most of `picture`, with `outside` odds that a pixel is visible."""
    picture, outside = shrink(picture, model.side), shrink(outside, model.side)
    weights = chance_of(2 * outside)
    for remaining in reversed(range(FIT_ROUNDS)):
        gain, offset = model.tone(picture, weights)
        values = (picture - offset) / gain
        latent = model.latent(values, TRUST * weights)
        if remaining:
            odds = HIDDEN_COST - misfit(values - model.render(latent), model.noise) + BELIEF_WEIGHT * outside
            weights = chance_of(2 * cv2.blur(odds, (3, 3)) - 1)  # a doubtful neighbourhood is better left out
    return latent, gain, offset


def border_costs(values: Floats, smoothness: float, edge: float) -> tuple[Floats, Floats]:
    """What it costs to part each pixel from the next to its right, and from the next below it (35).

    An occluder's outline is nearly always an edge in the picture, so a border is cheap where there is one.
    `values` may have channels.
    """
    values = values.reshape(*values.shape[:2], -1)
    right, down = np.zeros((2, *values.shape[:2]))
    right[:, :-1] = smoothness / (1 + np.square(np.diff(values, axis=1) / edge).sum(axis=2))
    down[:-1] = smoothness / (1 + np.square(np.diff(values, axis=0) / edge).sum(axis=2))
    return right, down


def graph_cut(odds: Floats, right: Floats, down: Floats) -> Mask:
    """The mask of least energy (33), given each pixel's odds of being visible and the costs of `border_costs`."""
    if odds.min() >= 0:
        return np.ones(odds.shape, bool)
    graph = maxflow.GraphFloat(odds.size, 2 * odds.size)
    nodes = graph.add_grid_nodes(odds.shape)
    graph.add_edges(nodes[:, :-1], nodes[:, 1:], right[:, :-1], right[:, :-1])
    graph.add_edges(nodes[:-1], nodes[1:], down[:-1], down[:-1])
    graph.add_grid_tedges(nodes, np.maximum(odds, 0), np.maximum(-odds, 0))
    graph.maxflow()
    hidden: Mask = graph.get_grid_segments(nodes)  # true on the sink's side
    return ~hidden
