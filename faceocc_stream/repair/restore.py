"""Lin and Tang's whole method: recovery and detection in turn, until the mask settles (14, 15)."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, OVAL, Face, Floats, Image, Mask, grey
from faceocc_stream.occlusion.mask import RANK, UNTOLD, border_costs, graph_cut, misfit, odds_of, robust_fit
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.occlusion.subspace import FIT_SIDE, TRUST, shrink
from faceocc_stream.repair.appearance import appearance_odds, shades
from faceocc_stream.repair.belief import solve_belief
from faceocc_stream.repair.local import local_energies
from faceocc_stream.repair.sampling import recover

START_COST = 2.4
"""What hiding a pixel costs in (40)."""
LOCAL_WEIGHT = 0.3
"""Of h in (39): a pixel is part of thirteen patches, so one odd pixel is charged many times."""
HIDDEN_COST = 1.4
"""E_c + log(1 / eta) in (34)."""
BELIEF_WEIGHT = 2.5
SMOOTHNESS = 4.0
EDGE = 0.3
"""These two are `border_costs`'s."""
PREDICTION_RANK = 34
"""More directions would fit a missed piece of the occluder as well as they fit the face."""
MAX_ROUNDS = 6
SETTLED = 0.003
"""The share of pixels that may still change sides in the last round."""
SOFT_OVAL = cv2.GaussianBlur(OVAL.astype(np.float32), (0, 0), 4)
NEAR_FACE: Mask = SOFT_OVAL > 0.15
_OFF_FACE = 0.5 * (1 - SOFT_OVAL)
"""Added to the cost of hiding hair and background, which the model predicts poorly."""


@dataclass(frozen=True)
class Restoration:
    face: Face
    """Grey float32, with the hidden pixels recovered."""
    visible: Mask
    belief: Floats
    """The initial belief (40), 0 to 1, that each pixel is visible."""
    odds: Floats
    """The last cut's data term (34), without the occluder's appearance."""
    rounds: int


def restore(picture: Image, prior: FacePrior, *, belief: Floats | None = None, seed: int = 0) -> Restoration:
    """Find and recover the hidden pixels of an aligned face, grey or BGR.

    `belief`, 0 to 1 for each pixel, is outside evidence that it is visible.
    """
    face = grey(picture).astype(np.float32)
    outside = np.full_like(face, UNTOLD) if belief is None else odds_of(belief)
    initial = initial_belief(face, outside, prior)
    visible, rounds, settled = on_face(initial > 0.5), 0, False
    colours = shades(picture, OVAL)
    borders = border_costs(colours, SMOOTHNESS, EDGE)
    while not settled and rounds < MAX_ROUNDS:
        recovered = recover(face, visible, prior, seed=seed)
        odds = HIDDEN_COST + _OFF_FACE + BELIEF_WEIGHT * outside - _misfit_to(recovered, face, prior)
        cut = on_face(graph_cut(odds + appearance_odds(colours, visible & OVAL, ~visible), *borders))
        visible, rounds, settled = cut, rounds + 1, bool(np.mean(cut != visible) < SETTLED)
    return Restoration(recover(face, visible, prior, seed=seed), visible, initial, odds, rounds)


def initial_belief(face: Floats, outside: Floats, prior: FacePrior) -> Floats:
    """Section 4.3, given `outside` log-odds that each pixel is visible."""
    _, gain, offset = robust_fit(face, outside, prior.at(FIT_SIDE, RANK))
    model, values = prior.at(FACE_SIZE, RANK), (face - offset) / gain
    costs = LOCAL_WEIGHT * local_energies(values, prior.patterns) - START_COST - _OFF_FACE - outside
    return solve_belief(values, costs, model)


def _misfit_to(recovered: Floats, face: Floats, prior: FacePrior) -> Floats:
    """E_v of each pixel of `face` against what the model predicts from all of `recovered`.

    Recovery leaves visible pixels as they are, so (34) against `recovered` itself could only ever shrink the mask.
    """
    coarse, model = prior.at(FIT_SIDE, PREDICTION_RANK), prior.at(FACE_SIZE, PREDICTION_RANK)
    gain, offset = model.tone(recovered, OVAL)
    latent = coarse.latent(shrink((recovered - offset) / gain, FIT_SIDE), np.full_like(coarse.noise, TRUST))
    return misfit((face - offset) / gain - model.render(latent), model.noise)


def on_face(visible: Mask, region: Mask = NEAR_FACE) -> Mask:
    """`visible` without the hidden pieces that lie mostly off the face: hair, collars and background."""
    count, pieces = cv2.connectedComponents((~visible).astype(np.uint8))
    off = np.bincount(pieces[region], minlength=count) < 0.25 * np.bincount(pieces.ravel())
    kept: Mask = visible | np.take(off, pieces.astype(np.intp))
    return kept
