"""A small network that says where a partly hidden face is, and which of its pixels show.

Detectors go blind behind bars, and the face prior alone cannot align what it cannot yet tell from the occluder. This
network does both at once, at half a face's resolution. `fitting/locator.py` trains it, on drawn occluders only.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, Floats, Image, Warp, coloured, compose, crop, invert, similarity
from faceocc_stream.networks import Network, roomy

WEIGHTS = Path(__file__).parent.parent / "data" / "locator.onnx"
SIDE = 64
CELL = 8
"""Each cell of this many pixels votes for a pose."""
ANCHOR = np.array([55.5, 66.0])
"""The point of a face that the network locates."""
WINDOW = similarity(2, -7.5 * (1 + 1j))
"""From the network's pixels to a face's: the face and a margin."""
RARITY = 4.0
"""Taken off the log-odds of a face. Most training samples hold one, and most places in a picture do not."""
BLACK_LEVEL = 10
"""Added before the logarithm, so that it does not blow up the noise of the darkest pixels."""
LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + BLACK_LEVEL)
OPPONENTS = np.array([[0.3, 1.1, 0.6], [0, -4, 4], [3, -1.5, -1.5]], np.float32)
"""From the logarithms of blue, green and red to those of brightness, redness and blueness, each of like spread."""

Tidy: TypeAlias = Callable[[Image, Warp], Image]
"""Takes a view of a picture, with the warp from its pixels to the picture's, and erases what is known to be no face."""


def as_it_is(view: Image, window: Warp) -> Image:
    return view


@dataclass(frozen=True)
class Reading:
    warp: Warp
    """Where the face is."""
    presence: float
    """The chance that there is a face at all."""
    turn: float
    odds: Floats
    """The log-odds that each of the network's pixels is not an occluder."""
    window: Warp
    """From the network's pixels to the picture's."""

    @property
    def belief(self) -> Floats:
        """The chance that each pixel of the face at `warp` is visible."""
        return self.belief_at(self.warp)

    def belief_at(self, warp: Warp) -> Floats:
        """The same for the face at any nearby `warp`. What the network did not see counts as hidden."""
        chance = 1 / (1 + np.exp(-np.clip(self.odds, -12, 12)))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(chance, compose(invert(self.window), warp), (FACE_SIZE, FACE_SIZE), flags=flags)


def planes(picture: Image) -> Floats:
    """The network's input for a picture: the logarithm of its brightness, less the mean, and of two colour ratios.

    So a face looks the same to it in deep shade as in the sun.
    """
    opponents: Floats = cv2.transform(cv2.LUT(coloured(picture.astype(np.uint8, copy=False)), LOGARITHMS), OPPONENTS)
    opponents[..., 0] -= cv2.mean(opponents)[0]
    return opponents.transpose(2, 0, 1)


class Pose(NamedTuple):
    warp: Warp
    presence: float
    turn: float


def _pose(votes: Floats, row: int, column: int) -> Pose:
    """The pose, in the network's pixels, that the cells around one agree on."""
    top, left = max(row - 1, 0), max(column - 1, 0)
    near = votes[:, top : row + 2, left : column + 2].astype(np.float64)
    weight = np.exp(np.minimum(near[0], 2) - min(near[0].max(), 2))
    near[1] += np.arange(left, left + near.shape[2])
    near[2] += np.arange(top, top + near.shape[1])[:, None]
    x, y, growth, roll, turn = (near[1:] * weight).sum(axis=(1, 2)) / weight.sum()
    spin = 0.5 * np.exp(complex(growth, roll))
    centre = CELL * complex(x, y) + (CELL - 1) / 2 * (1 + 1j)
    presence = float(1 / (1 + np.exp(RARITY - near[0].max())))
    return Pose(similarity(spin, centre - spin * complex(*ANCHOR)), presence, float(turn))


class Locator:
    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._close = Network(weights, (1, 3, SIDE, SIDE))
        self._wide = Network(weights, (1, 3, -1, -1), outputs=1)

    def read(self, image: Image, warp: Warp, tidy: Tidy = as_it_is) -> Reading:
        """Look at a picture where `warp` guesses a face, within a third of its width and of its scale."""
        window = compose(warp, WINDOW)
        votes, odds = self._close(np.ascontiguousarray(planes(tidy(crop(image, window, SIDE), window)))[None])
        row, column = divmod(int(votes[0, 0, 2:7, 2:6].argmax()), 4)
        pose = _pose(votes[0], row + 2, column + 2)
        return Reading(compose(window, pose.warp), pose.presence, pose.turn, odds[0, 0].copy(), window)

    def near(self, image: Image, warp: Warp, tidy: Tidy = as_it_is) -> list[Warp]:
        """The likely faces of about the size of `warp`'s, up to one and a half widths from it."""
        side = 2 * SIDE + 4 * CELL
        window = compose(warp, compose(WINDOW, similarity(1, (SIDE - side) / 2 * (1 + 1j))))
        view = tidy(crop(image, window, side), window)
        return [compose(window, one.warp) for one in self.search(view, min_presence=0.1)]

    def search(self, image: Image, *, min_presence: float) -> list[Pose]:
        """Each likely face about 27 to 60 pixels wide in a picture."""
        height, width = image.shape[:2]
        padded = np.zeros((1, 3, *roomy(height, width)), np.float32)
        padded[0, :, :height, :width] = planes(image)
        votes = self._wide(padded)[0][0, :, : -(-height // CELL), : -(-width // CELL)]
        floor = RARITY + np.log(min_presence / (1 - min_presence))
        peaks = (votes[0] >= floor) & (votes[0] == cv2.dilate(votes[0], np.ones((3, 3), np.uint8)))
        return [_pose(votes, row, column) for row, column in np.argwhere(peaks)]


@cache
def load_locator() -> Locator:
    return Locator()
