"""The recovery that runs live: the global model's likeliest face, joined to the visible pixels without a seam."""

import cv2
import numpy as np

from faceocc_stream.faces import OVAL, Face, Floats, Mask, grey
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.occlusion.subspace import FIT_SIDE, TRUST, shrink

SWEEPS = 12
"""Of relaxation at each scale."""


def fill(face: Face, visible: Mask, prior: FacePrior) -> Face:
    """`face`, of any gain and offset, with its hidden pixels filled in. The others, and the dtype, stay as they are."""
    if visible.all():
        return face.copy()
    expected = predict(face, visible, prior)[0] if visible.any() else prior.mean
    return blend(face, visible, expected + spread(face - expected, visible))


def fill_colour(face: Face, trust: Floats, prior: FacePrior) -> Face:
    """`fill` for a uint8 BGR face whose pixels are trusted from 0 to 1. Doubtful ones keep a part of what they show."""
    visible = trust > 0.5
    if visible[OVAL].all():
        return face
    bright = grey(face.astype(np.float32))
    # Video keeps colour at half size, so an occluder's colour reaches further into the face than its brightness does.
    pure = cv2.erode(visible.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    tint = spread(face / (bright[..., None] + np.float32(1)), pure if pure.any() else visible)
    filled = fill(bright, visible, prior)
    mixed = filled + (bright - filled) * np.square(2 * trust).clip(0, 1)
    whole: Face = cv2.convertScaleAbs(np.maximum(mixed, 0)[..., None] * tint)
    return whole


def blend(picture: Face, visible: Mask, filling: Floats) -> Face:
    """`picture` where it is visible and `filling` elsewhere, in the former's dtype."""
    if picture.dtype == np.uint8:
        filling = np.rint(filling).clip(0, 255)
    return np.where(visible if picture.ndim == 2 else visible[..., None], picture, filling.astype(picture.dtype))


def predict(face: Face, visible: Mask, prior: FacePrior) -> tuple[Floats, float, float]:
    """The subspace's likeliest face given the visible pixels, in `face`'s grey levels, and its gain and offset.

    This is where (28) ends up when it is applied to every hidden pixel until none moves.
    """
    model = prior.at(FIT_SIDE, len(prior.subspace.basis))
    gain, offset = prior.subspace.tone(np.where(visible, face, np.float32(0)), visible)
    # A block that is partly hidden is judged by how far its visible pixels are from the mean face.
    deviation = np.where(visible, (face.astype(np.float32) - offset) / gain - prior.subspace.mean, 0)
    seen = shrink(visible, FIT_SIDE)
    latent = model.latent(model.mean + shrink(deviation, FIT_SIDE) / np.maximum(seen, 1e-3), TRUST * seen**2)
    return prior.subspace.render(latent) * gain + offset, gain, offset


def spread(values: Floats, known: Mask) -> Floats:
    """`values` where they are known, and elsewhere their smooth continuation."""
    weights = known.astype(np.float32) if values.ndim == 2 else np.dstack([known.astype(np.float32)] * values.shape[2])
    return _relax(np.where(weights, values, 0).astype(np.float32), weights)


def _relax(weighted: Floats, weights: Floats) -> Floats:
    """Solve Laplace's equation over the gaps, coarse to fine. `weights` is the share of each pixel that is known."""
    if max(weights.shape[:2]) <= 2:
        return np.full_like(weighted, weighted.sum((0, 1)) / (weights.sum((0, 1)) + 1e-9))
    half = tuple((length + 1) // 2 for length in weights.shape[1::-1])
    coarse = _relax(*(cv2.resize(part, half, interpolation=cv2.INTER_AREA) for part in (weighted, weights)))
    smooth = cv2.resize(coarse, weights.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    pinned = np.minimum(4 * weights, 1)
    fixed, free = pinned * weighted / np.maximum(weights, 1e-6), 1 - pinned
    for _ in range(SWEEPS):
        smooth = cv2.blur(fixed + free * smooth, (3, 3))
    relaxed: Floats = fixed + free * smooth
    return relaxed
