"""An error term for SRC that suits an occluder in one piece. The product has a mask, and so no need of it."""

import cv2
import numpy as np

from faceocc_stream.faces import Floats, unit
from faceocc_stream.identify.sparse import Representation, by_label, lasso


def represent_contiguous(
    atoms: Floats, labels: Floats, probe: Floats, *, shape: tuple[int, int], sparsity: float = 0.05, steps: int = 6
) -> Representation:
    """`represent` for the pixels of a picture of this `shape`.

    Each step fits the part of the picture where the last fit was best on average nearby, which survives far more
    occlusion than judging each pixel by itself.
    """
    atoms, target = unit(atoms.astype(np.float32)), unit(probe.astype(np.float32))
    coefficients, weights = np.zeros(len(atoms), np.float32), np.ones_like(target)
    misfit = target
    for _ in range(steps + 1 if target.any() else 0):
        trusted = target * weights
        coefficients = lasso(atoms * weights, trusted, sparsity * float(trusted @ trusted), start=coefficients)
        misfit = target - coefficients @ atoms
        nearby = cv2.GaussianBlur(np.abs(misfit).reshape(shape), (0, 0), np.sqrt(target.size) / 30).ravel()
        weights = 1 / np.hypot(1, np.square(nearby / (np.median(nearby) + 1e-6)))
    error = (1 - weights) * misfit
    return by_label(atoms, labels, target - error, coefficients, error)
