"""Brings a face to a standard brightness and sharpness, and says how well it will be recognised.

Both follow from how the picture's detail is spread over five octaves, by two very small regressions that
`fitting/enhancement.py` fits.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from faceocc_stream.faces import OVAL, Face, Floats, Mask, coloured, grey, share, unit
from faceocc_stream.identify.gaps import wide_part

WEIGHTS = Path(__file__).parent.parent / "data" / "enhancement.npz"
LEVEL, CONTRAST = 135, 55
"""The mean brightness that a face is brought to, and the most deviation."""
SIGMAS = (0.8, 1.6, 3.2, 6.4, 12.8)
"""Of the blurs that part the octaves."""
GAINS = (0.05, 2.5)
"""The least and the most that an octave is multiplied by."""
POOR, CLEAR = 0.6, 0.72
"""Clarities. A poor face is sharpened in full, and a clear one not at all: it would only lose by it."""
_EYES = np.s_[40:62, 26:86]


@dataclass(frozen=True)
class Octaves:
    face: Floats
    """BGR, at the standard brightness."""
    bands: list[Floats]
    """Of its brightness, finest first."""
    traits: Floats
    """What the regressions go by."""


def octaves(face: Face, visible: Mask) -> Octaves:
    """`face` is uint8, with its hidden pixels filled."""
    shown = visible & OVAL if share(visible) > 0.05 else OVAL
    picture = coloured(face).astype(np.float32)
    mean, deviation = (value.item() for value in cv2.meanStdDev(grey(picture), mask=shown.view(np.uint8)))
    gain = min(LEVEL / (mean + 1), CONTRAST / (deviation + 1))
    picture = picture * np.float32(gain) + np.float32(LEVEL - gain * mean)
    levels = [bright := grey(picture), *(_blurred(bright, sigma) for sigma in SIGMAS)]
    bands = [finer - coarser for finer, coarser in pairwise(levels)]
    sizes = np.abs(np.array([band[shown][::2] for band in bands]))
    # Grain raises the mean of the roots, and the few strong edges of a sharp face the mean of the squares.
    strengths = [*np.sqrt(sizes).mean(axis=1) ** 2, *np.sqrt(np.square(sizes).mean(axis=1))]
    slopes = [cv2.norm(cv2.Sobel(bands[1], -1, *order), mask=shown.view(np.uint8)) for order in ((1, 0), (0, 1))]
    middle = bands[2] + bands[3]
    symmetry = unit(middle[OVAL]) @ unit(middle[:, ::-1][OVAL])
    cover = share(visible), share(wide_part(visible)), visible[_EYES].mean()
    shaken = np.log((slopes[0] + 1) / (slopes[1] + 1))
    traits = [*np.log(np.add(strengths, 0.05)), shaken, symmetry, np.log(deviation + 1), *cover]
    return Octaves(picture, bands, np.array(traits, np.float32))


def sharpened(parts: Octaves, gains: Floats) -> Face:
    change = sum(band * np.float32(gain - 1) for band, gain in zip(parts.bands, gains.clip(*GAINS), strict=True))
    return (parts.face + coloured(np.asarray(change))).clip(0, 255)


def enhance(face: Face, visible: Mask) -> tuple[Face, float]:
    """The face as float32 BGR, with its grain damped and its faded detail raised; and its `clarity`."""
    parts = octaves(face, visible)
    clear = _clarity(parts)
    need = np.clip((CLEAR - clear) / (CLEAR - POOR), 0, 1)
    return sharpened(parts, 1 + need * (regress("gains", parts.traits) - 1)), clear


def clarity(face: Face, visible: Mask) -> float:
    """The cosine that is expected between the embedding of this face and that of a perfect picture of it."""
    return _clarity(octaves(face, visible))


def regress(name: str, traits: Floats) -> Floats:
    first, bias, second, offset = (_weights()[f"{name}_{index}"] for index in range(4))
    outputs: Floats = np.tanh(traits @ first + bias) @ second + offset
    return outputs


def _clarity(parts: Octaves) -> float:
    return float(regress("clarity", parts.traits).clip(0, 1).item())


def _blurred(picture: Floats, sigma: float) -> Floats:
    if sigma < 4:
        return cv2.GaussianBlur(picture, (0, 0), sigma)
    small = cv2.resize(picture, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / 4), picture.shape[::-1])


@cache
def _weights() -> dict[str, Floats]:
    with np.load(WEIGHTS) as arrays:
        return dict(arrays)
