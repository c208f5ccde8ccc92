"""Remembers what looked like a covered face and proved not to be one, so that it is not tried at every search."""

from dataclasses import dataclass

import cv2

from faceocc_stream.faces import Face, Floats, Warp, distance, grey, unit

FIRST_REST_S, LONGEST_REST_S = 0.7, 60.0
REACH = 0.6
"""In face widths."""
ALIKE = 0.7
LIMIT = 64


@dataclass(frozen=True)
class _Decoy:
    warp: Warp
    sketch: Floats
    rest_s: float
    until_s: float

    def resembles(self, warp: Warp, sketch: Floats) -> bool:
        return distance(warp, self.warp) < REACH and float(sketch @ self.sketch) > ALIKE


def _sketch(face: Face) -> Floats:
    """Eight by eight pixels: enough to know a thing again, and too few to know a person."""
    small = cv2.resize(grey(face), (8, 8), interpolation=cv2.INTER_AREA).ravel().astype(float)
    return unit(small - small.mean())


class Decoys:
    """Each failure of one thing triples its rest. Anything else in its place is tried at once."""

    def __init__(self) -> None:
        self._known: list[_Decoy] = []

    def add(self, warp: Warp, face: Face, now_s: float) -> None:
        sketch, rest_s, others = _sketch(face), FIRST_REST_S, []
        for one in self._known:
            if one.resembles(warp, sketch):
                rest_s = max(rest_s, min(LONGEST_REST_S, 3 * one.rest_s))
            elif now_s < one.until_s + LONGEST_REST_S:
                others.append(one)
        self._known = [*others, _Decoy(warp, sketch, rest_s, now_s + rest_s)][-LIMIT:]

    def explain(self, warp: Warp, face: Face, now_s: float) -> bool:
        sketch = _sketch(face)
        return any(now_s < one.until_s and one.resembles(warp, sketch) for one in self._known)
