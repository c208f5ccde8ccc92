"""The motion gate: which parts of a picture are worth searching."""

from collections.abc import Iterable

import cv2
import numpy as np

from faceocc_stream.faces import Box, Image

THUMBNAIL_WIDTH = 240
MIN_CHANGE = 7
"""In grey levels. A noisier picture raises it."""


class MotionGate:
    def __init__(self) -> None:
        self._previous: Image | None = None

    def windows(self, luma: Image, explained: Iterable[Box] = ()) -> list[Box]:
        """Boxes around what changed since the last call, other than inside `explained`, or in overall brightness."""
        step = max(1, round(max(luma.shape) / THUMBNAIL_WIDTH))
        size = (max(1, luma.shape[1] // step), max(1, luma.shape[0] // step))
        # Four samples a cell read little of a large frame, and still average out its noise.
        samples = cv2.resize(luma, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST)
        thumbnail = cv2.resize(samples, size, interpolation=cv2.INTER_AREA)
        previous, self._previous = self._previous, thumbnail
        if previous is None or previous.shape != thumbnail.shape:
            return []
        gain = float(np.median((thumbnail[::12, ::12] + 1.0) / (previous[::12, ::12] + 1.0)))
        change = cv2.blur(cv2.absdiff(thumbnail, cv2.convertScaleAbs(previous, alpha=gain)), (3, 3))
        if change.max() <= MIN_CHANGE:
            return []
        calm = np.partition(change[::6, ::6], change[::6, ::6].size // 8, axis=None)[change[::6, ::6].size // 8]
        moving = (change > MIN_CHANGE + min(2 * int(calm), 20)).view(np.uint8)
        return boxes_around(moving, explained, step)


def without(cells: Image, boxes: Iterable[Box], step: int) -> Image:
    for box in boxes:
        cv2.rectangle(cells, [value // step for value in box], [0], cv2.FILLED)
    return cells


def boxes_around(cells: Image, explained: Iterable[Box], step: int) -> list[Box]:
    """Boxes in the picture around the marked cells of its thumbnail, each `step` pixels wide."""
    spread = cv2.dilate(without(cells, explained, step), np.ones((9, 9), np.uint8))
    boxes = (
        cv2.boundingRect(outline) for outline in cv2.findContours(spread, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    )
    return [(x * step, y * step, w * step, h * step) for x, y, w, h in boxes if w * h > 11 * 11]
