"""The initial belief map, by convex quadratic programming (Lin and Tang, 36 to 40)."""

import cv2
import numpy as np

from faceocc_stream.faces import Floats
from faceocc_stream.occlusion.subspace import Subspace

AFFINITY = 0.25
"""a(i, j) in (37), for pixels that share a side."""
_CROSS = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32)


def solve_belief(values: Floats, expected: Floats, costs: Floats, model: Subspace, *, steps: int = 30) -> Floats:
    """The b in [0, 1] that minimises `2 b'(D - A)b + E_g(expected + b * (values - expected)) + costs'b`.

    With the mean face as `expected` this is (40), where `costs` is h less the cost of hiding a pixel. A better guess
    keeps a face from looking hidden merely for being unlike the mean.

    It takes `steps` of accelerated projected gradient descent, each O(mr).
    """
    deviation = values - expected
    linear = costs + 2 * deviation * model.times_g(expected - model.mean)
    # This diagonal bounds the Hessian from above, since G is at most diag(1 / noise) / 2.
    step = 1 / (32 * AFFINITY + deviation**2 / model.noise)
    belief = ahead = np.ones_like(values)
    for index in range(steps):
        rough = cv2.filter2D(ahead, -1, _CROSS, borderType=cv2.BORDER_REPLICATE)
        gradient = 4 * AFFINITY * rough + 2 * deviation * model.times_g(ahead * deviation) + linear
        last, belief = belief, (ahead - step * gradient).clip(0, 1)
        ahead = belief + index / (index + 3) * (belief - last)
    return belief
