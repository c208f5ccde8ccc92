"""Tells leaves by their colour, and what moves behind them from their own swaying."""

from collections.abc import Sequence

import cv2
import numpy as np

from faceocc_stream.detect.motion_gate import THUMBNAIL_WIDTH, boxes_around, without
from faceocc_stream.faces import Box, Floats, Image

GREENNESS = np.array([[0, 1, -1.08, -2], [-1.05, 1, 0, -1]], np.float32)
"""Both rows times (blue, green, red, 1) are above 0 for a plant. Skin of any tone is redder than that, even under a
green cast."""
GREEN_PICTURE = 0.85
"""Where more of a view is green than this, it is the light that is green."""
LEAFY = 0.1
"""The share of a picture that leaves must cover to be taken for the cause of its motion."""
LEARNING = 0.1
"""Each picture's share in the background."""
UNUSUAL, DENSE = 22, 0.6
"""A pixel differs from the background by so many levels, and a place has changed where this share of its pixels do."""


def leaves(view: Image) -> Image:
    """255 where a BGR picture is as green as a plant, and 0 elsewhere."""
    green = cv2.inRange(cv2.transform(view, GREENNESS), np.array([1, 1]), np.array([255, 255]))
    return green if cv2.countNonZero(green) < GREEN_PICTURE * green.size else np.zeros_like(green)


class LeafGate:
    """A motion gate for a picture full of leaves. It compares what shows between them with a small background."""

    def __init__(self) -> None:
        self._background: Floats = np.zeros(0)
        self._known: Image = np.zeros(0)

    def windows(self, picture: Image, explained: Sequence[Box] = ()) -> list[Box] | None:
        """Boxes around what has changed outside `explained`, which is never learned. None if there are few leaves."""
        step = max(1, round(max(picture.shape) / THUMBNAIL_WIDTH))
        size = (max(1, picture.shape[1] // step), max(1, picture.shape[0] // step))
        fine = cv2.resize(picture, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST)
        samples = cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
        bare = cv2.inRange(cv2.resize(leaves(fine), size, interpolation=cv2.INTER_AREA), np.array(0), np.array(0))
        if cv2.countNonZero(bare) > (1 - LEAFY) * bare.size:
            return None
        if samples.shape != self._background.shape:
            self._background, self._known = samples.astype(np.float32), np.zeros_like(bare)
        compared = bare & self._known
        blue, green, red = cv2.split(cv2.absdiff(samples, cv2.convertScaleAbs(self._background)))
        changed = compared * (cv2.max(cv2.max(blue, green), red) > UNUSUAL)
        moving = cv2.blur(changed, (7, 7)) > DENSE * np.maximum(cv2.blur(compared, (7, 7)), 70)
        free = without(bare, explained, step)
        cv2.accumulateWeighted(samples, self._background, LEARNING, free)
        cv2.accumulateWeighted(samples, self._background, 1, cv2.subtract(free, self._known))
        self._known |= free
        return boxes_around(moving.view(np.uint8), explained, step)
