"""Where each face is going, and which new sighting belongs to which."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from faceocc_stream.faces import CENTRE, FACE_WIDTH, Warp, similarity

_CENTRE = complex(*CENTRE)
COAST_S = 1.0
"""An unseen face is expected to keep moving for this long, and then to be at rest."""


def _split(warp: Warp) -> tuple[complex, complex]:
    turn = complex(warp[0, 0], warp[1, 0])
    return turn, turn * _CENTRE + complex(warp[0, 2], warp[1, 2])


def distance(one: Warp, other: Warp) -> float:
    """How far apart two faces are, in face widths. A difference in size counts too."""
    (turn, centre), (other_turn, other_centre) = _split(one), _split(other)
    width = FACE_WIDTH * max(abs(turn), abs(other_turn))
    return float(np.hypot(abs(centre - other_centre) / width, 0.5 * np.log(abs(turn / other_turn))))


def within(warp: Warp, shape: tuple[int, ...]) -> bool:
    """Whether a face's centre is in a picture."""
    centre = _split(warp)[1]
    return 0 <= centre.real < shape[1] and 0 <= centre.imag < shape[0]


def assign(expected: Sequence[Warp], found: Sequence[Warp], reach: float) -> list[tuple[int, int]]:
    """The pairs of indices with the least total distance, none more than `reach` face widths apart."""
    cost = np.array([[min(distance(one, other), reach) for other in found] for one in expected])
    if not cost.size:
        return []
    return [(int(i), int(j)) for i, j in zip(*linear_sum_assignment(cost), strict=True) if cost[i, j] < reach]


class Course:
    """A face's place, size and roll, with a smoothed velocity."""

    def __init__(self, warp: Warp, now_s: float) -> None:
        self._turn, self._centre = _split(warp)
        self._velocity: complex | None = None
        self.seen_s = now_s

    @property
    def steady(self) -> bool:
        """Whether the velocity is known."""
        return self._velocity is not None

    @property
    def speed(self) -> float:
        """In face widths a second."""
        return abs(self._velocity or 0) / (FACE_WIDTH * abs(self._turn))

    def at(self, now_s: float) -> Warp:
        centre = self._centre + (self._velocity or 0) * min(now_s - self.seen_s, COAST_S)
        return similarity(self._turn, centre - self._turn * _CENTRE)

    def update(self, warp: Warp, now_s: float) -> None:
        turn, centre = _split(warp)
        if (elapsed := now_s - self.seen_s) > 0:
            velocity = (centre - self._centre) / elapsed
            keep = 0 if self._velocity is None else float(np.exp(-elapsed / 0.15))
            self._velocity = keep * (self._velocity or 0) + (1 - keep) * velocity
        self._turn, self._centre, self.seen_s = self._turn + 0.6 * (turn - self._turn), centre, now_s
