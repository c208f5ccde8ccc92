"""The initial belief map, by convex quadratic programming (Lin and Tang, 36 to 40)."""

import cv2
import numpy as np

from faceocc_stream.faces import Floats
from faceocc_stream.occlusion.subspace import Subspace

AFFINITY = 0.25
"""a(i, j) in (37), for pixels that share a side."""
_CROSS = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32)


def solve_belief(values: Floats, costs: Floats, model: Subspace, *, steps: int = 60) -> Floats:
    """The b in [0, 1] that minimises `b'(2(D - A) + M_g)b + costs'b` (40), for a normalised face.

    `costs` is h (39) less the cost of hiding a pixel. Each of the `steps` of accelerated projected gradient descent
    takes O(mr).
    """
    deviation = values - model.mean
    # This diagonal bounds the Hessian from above, since G is at most diag(1 / noise) / 2.
    step = 1 / (32 * AFFINITY + deviation**2 / model.noise)
    belief = ahead = np.ones_like(values)
    for index in range(steps):
        rough = cv2.filter2D(ahead, -1, _CROSS, borderType=cv2.BORDER_REPLICATE)
        gradient = 4 * AFFINITY * rough + 2 * deviation * model.times_g(ahead * deviation) + costs
        last, belief = belief, (ahead - step * gradient).clip(0, 1)
        ahead = belief + index / (index + 3) * (belief - last)
    return belief
