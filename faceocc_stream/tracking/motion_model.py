"""Where each face is going, and which new sighting belongs to which."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from faceocc_stream.faces import CENTRE, FACE_WIDTH, Warp, distance, similarity, split

_CENTRE = complex(*CENTRE)
SAME_PLACE, OVERLAPPING, CLOSE, NEARBY = 0.45, 0.85, 1.5, 3.5
"""Distances in face widths: of one face found twice; of two that share pixels; of two that soon may; and as far as a
face gets between two searches."""
COAST_S = 1.0
"""An unseen face is expected to keep moving for this long, and then to be at rest."""
VELOCITY_S = 0.15
"""The velocity is a mean over about this long: enough to calm the locator's jitter, and less than a stride."""
SIZE_STEP = 0.6
"""How far the size and roll move towards each new reading, which are less exact than its place."""


def assign(expected: Sequence[Warp], found: Sequence[Warp], reach: float) -> list[tuple[int, int]]:
    """The pairs of indices with the least total distance, none more than `reach` face widths apart."""
    cost = np.array([[min(distance(one, other), reach) for other in found] for one in expected])
    if not cost.size:
        return []
    return [(int(i), int(j)) for i, j in zip(*linear_sum_assignment(cost), strict=True) if cost[i, j] < reach]


class MotionModel:
    """A face's place, size and roll, with a smoothed velocity."""

    def __init__(self, warp: Warp, now_s: float) -> None:
        self._spin, self._centre = split(warp)
        self._velocity: complex | None = None
        self.seen_s = now_s

    @property
    def steady(self) -> bool:
        """Whether the velocity is known."""
        return self._velocity is not None

    @property
    def width(self) -> float:
        return FACE_WIDTH * abs(self._spin)

    @property
    def speed(self) -> float:
        """In face widths a second."""
        return abs(self._velocity or 0) / self.width

    def speed_past(self, other: "MotionModel") -> float:
        return abs((self._velocity or 0) - (other._velocity or 0)) / self.width

    def at(self, now_s: float) -> Warp:
        centre = self._centre + (self._velocity or 0) * min(now_s - self.seen_s, COAST_S)
        return similarity(self._spin, centre - self._spin * _CENTRE)

    def update(self, warp: Warp, now_s: float) -> None:
        spin, centre = split(warp)
        if (elapsed := now_s - self.seen_s) > 0:
            velocity = (centre - self._centre) / elapsed
            keep = 0 if self._velocity is None else float(np.exp(-elapsed / VELOCITY_S))
            self._velocity = keep * (self._velocity or 0) + (1 - keep) * velocity
        self._spin, self._centre, self.seen_s = self._spin + SIZE_STEP * (spin - self._spin), centre, now_s
