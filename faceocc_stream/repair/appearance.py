"""What the occluder looks like: a p(O) learned from the picture itself, where Lin and Tang's (3) is uniform."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from faceocc_stream.faces import Floats, Image, Mask
from faceocc_stream.occlusion.subspace import MIN_CONTRAST

BINS = 24
CHROMA = 2.0
"""How much more a step in colour counts than one in brightness, which shading alone can make."""
DOUBT = 0.03
"""The share of either side's pixels that is taken to be mislabelled, which bounds the odds."""


def shades(picture: Image, inside: Mask) -> Floats:
    """A grey or BGR picture as (rows, columns, channels), where 1 is the spread of brightness over `inside`."""
    if picture.ndim == 2:
        channels: Floats = picture[..., None].astype(np.float32)
    else:
        channels = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb) * np.array([1, CHROMA, CHROMA], np.float32)
    spread = cv2.meanStdDev(channels[..., 0], mask=inside.astype(np.uint8))[1].item()
    scaled: Floats = channels / max(spread, MIN_CONTRAST)
    return scaled


def appearance_odds(colours: Floats, face: Mask, occluder: Mask) -> Floats:
    """The log-odds that each of `colours` comes from the pixels taken for `face`, and not from the `occluder`'s."""
    if not (face.any() and occluder.any()):
        return np.zeros(face.shape, np.float32)
    levels = colours - colours.min(axis=(0, 1))
    levels *= (BINS - 0.01) / max(float(levels.max()), 1e-6)
    shape = (BINS,) * colours.shape[2]
    bins = np.ravel_multi_index(tuple(np.moveaxis(levels.astype(int), 2, 0)), shape)

    def histogram(side: Mask) -> Floats:
        shares = np.bincount(bins[side], minlength=BINS ** len(shape)).reshape(shape) / side.sum()
        smooth: Floats = gaussian_filter(shares, 0.6).ravel() + 0.01 / BINS
        return smooth

    own, other = histogram(face), histogram(occluder)
    odds: Floats = np.log((own + DOUBT * other) / (other + DOUBT * own)).astype(np.float32)[bins]
    return odds
