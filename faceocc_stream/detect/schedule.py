"""Which tile to search next, when more moves than a search can cover: by age, and by where faces have been."""

import math
from collections import defaultdict
from typing import TypeAlias

import numpy as np

from faceocc_stream.faces import Box, Floats

Kind: TypeAlias = tuple[int, bool]
"""How far a tile is shrunk, and whether it is searched for covered faces."""

CELL = 64
OLDEST_S = 10.0
"""Tiles that have waited longer are equally overdue."""
RECENT_S = 120.0
"""The time in which a face's effect on the schedule falls to about a third."""
SAME_SIZE, SAME_PLACE = 4.0, 12.0
"""How many times likelier a covered face is, just after one of its size: anywhere, and on the same spot."""
FULL_SIZE_WORTH = 0.4
"""Tiles at full size hold only small faces, and a small face behind something is seldom named."""


class Schedule:
    """Holds times only, and nothing of the picture."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        cells = [length // CELL + 1 for length in shape]
        self._searched_s: dict[Kind, Floats] = defaultdict(lambda: np.full(cells, -math.inf))
        self._seen_s: dict[Kind, Floats] = defaultdict(lambda: np.full(cells, -math.inf))

    def urgency(self, tile: Box, kind: Kind, now_s: float) -> float:
        """The faces that are expected to be waiting in a tile, times how long they have waited, in no unit."""
        cells, seen_s = _cells(tile), self._seen_s[kind]
        waited_s = np.minimum(np.abs(now_s - self._searched_s[kind][cells]), OLDEST_S)
        usual = FULL_SIZE_WORTH if kind == (1, True) else 1.0
        odds = usual + SAME_SIZE * _recency(seen_s.max(), now_s) + SAME_PLACE * _recency(seen_s[cells], now_s)
        return float(np.mean(odds * waited_s**2)) * tile[2] * tile[3]

    def busy(self, now_s: float) -> bool:
        """Whether any covered face was seen lately."""
        return any(abs(now_s - one.max()) < RECENT_S for one in self._seen_s.values())

    def searched(self, tile: Box, kind: Kind, now_s: float) -> None:
        self._searched_s[kind][_cells(tile)] = now_s

    def saw(self, box: Box, kind: Kind, now_s: float) -> None:
        self._seen_s[kind][_cells(box)] = now_s


def _recency(then_s: Floats, now_s: float) -> Floats:
    recency: Floats = np.exp(-np.abs(now_s - then_s) / RECENT_S)
    return recency


def _cells(box: Box) -> tuple[slice, slice]:
    """The cells whose centres a box holds, and at least one."""
    x, y, width, height = box
    left, top = max(0, min(round(x / CELL), (x + width) // CELL)), max(0, min(round(y / CELL), (y + height) // CELL))
    return slice(top, max(top + 1, round((y + height) / CELL))), slice(left, max(left + 1, round((x + width) / CELL)))
