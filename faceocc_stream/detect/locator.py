"""A small network that says where a partly hidden face is, and which of its pixels show.

Detectors go blind behind bars, and the face prior alone cannot align what it cannot yet tell from the occluder. This
network does both at once, at half a face's resolution. `fitting/locator.py` trains it, on drawn occluders only.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, Floats, Image, Warp, compose, crop, invert, similarity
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


@dataclass(frozen=True)
class Reading:
    warp: Warp
    """Where the face is."""
    presence: float
    """The chance that there is a face at all."""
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


def standardise(picture: Image) -> Floats:
    mean, deviation = cv2.meanStdDev(picture)
    return (picture - np.float32(mean.item())).astype(np.float32, copy=False) / np.float32(deviation.item() + 4)


def _pose(votes: Floats, row: int, column: int) -> tuple[Warp, float]:
    """The warp into the network's pixels that the cells around one agree on, and that cell's confidence."""
    top, left = max(row - 1, 0), max(column - 1, 0)
    near = votes[:, top : row + 2, left : column + 2].astype(np.float64)
    weight = np.exp(np.minimum(near[0], 2) - min(near[0].max(), 2))
    near[1] += np.arange(left, left + near.shape[2])
    near[2] += np.arange(top, top + near.shape[1])[:, None]
    x, y, growth, roll = (near[1:] * weight).sum(axis=(1, 2)) / weight.sum()
    turn = 0.5 * np.exp(complex(growth, roll))
    centre = CELL * complex(x, y) + (CELL - 1) / 2 * (1 + 1j)
    return similarity(turn, centre - turn * complex(*ANCHOR)), float(1 / (1 + np.exp(RARITY - near[0].max())))


class Locator:
    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._close = Network(weights, (1, 1, SIDE, SIDE))
        self._wide = Network(weights, (1, 1, -1, -1), outputs=1)

    def read(self, image: Image, warp: Warp) -> Reading:
        """Look at a grey picture where `warp` guesses a face, within a third of its width and of its scale."""
        window = compose(warp, WINDOW)
        votes, odds = self._close(standardise(crop(image, window, SIDE))[None, None])
        row, column = divmod(int(votes[0, 0, 2:7, 2:6].argmax()), 4)
        pose, presence = _pose(votes[0], row + 2, column + 2)
        return Reading(compose(window, pose), presence, odds[0, 0].copy(), window)

    def near(self, image: Image, warp: Warp) -> list[Warp]:
        """The likely faces of about the size of `warp`'s, up to one and a half widths from it."""
        side = 2 * SIDE + 4 * CELL
        window = compose(warp, compose(WINDOW, similarity(1, (SIDE - side) / 2 * (1 + 1j))))
        return [compose(window, pose) for pose, _ in self.search(crop(image, window, side), min_presence=0.1)]

    def search(self, image: Image, *, min_presence: float) -> list[tuple[Warp, float]]:
        """The warp and presence of each likely face about 27 to 60 pixels wide in a grey picture."""
        height, width = image.shape
        padded = np.zeros((1, 1, *roomy(height, width)), np.float32)
        padded[0, 0, :height, :width] = standardise(image)
        votes = self._wide(padded)[0][0, :, : -(-height // CELL), : -(-width // CELL)]
        floor = RARITY + np.log(min_presence / (1 - min_presence))
        peaks = (votes[0] >= floor) & (votes[0] == cv2.dilate(votes[0], np.ones((3, 3), np.uint8)))
        return [_pose(votes, row, column) for row, column in np.argwhere(peaks)]


@cache
def load_locator() -> Locator:
    return Locator()
