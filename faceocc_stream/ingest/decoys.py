"""Remembers what looked like a covered face and proved not to be one, so that it is not tried at every search."""

from dataclasses import dataclass

from faceocc_stream.faces import Warp
from faceocc_stream.ingest.tracker import distance

FIRST_REST_S, LONGEST_REST_S = 0.7, 60.0
REACH = 0.5
"""In face widths."""
LIMIT = 64


@dataclass(frozen=True)
class _Decoy:
    warp: Warp
    presence: float
    rest_s: float
    until_s: float


class Decoys:
    """Each failure in one place triples its rest. A clearly likelier face there is tried at once."""

    def __init__(self) -> None:
        self._known: list[_Decoy] = []

    def add(self, warp: Warp, presence: float, now_s: float) -> None:
        known = [one for one in self._known if now_s < one.until_s + LONGEST_REST_S]
        here = [one for one in known if distance(warp, one.warp) < REACH]
        rest_s = min(LONGEST_REST_S, max([FIRST_REST_S, *(3 * one.rest_s for one in here)]))
        decoy = _Decoy(warp, max([presence, *(one.presence for one in here)]), rest_s, now_s + rest_s)
        self._known = [*(one for one in known if distance(warp, one.warp) >= REACH), decoy][-LIMIT:]

    def explain(self, warp: Warp, presence: float, now_s: float) -> bool:
        return any(
            now_s < one.until_s and 1 - presence > (1 - one.presence) / 4 and distance(warp, one.warp) < REACH
            for one in self._known
        )
