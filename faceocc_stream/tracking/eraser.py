"""Smooths over what is known to be no face, before a network sees it. Both then find and place a face far better."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceocc_stream.detect.leaves import leaves
from faceocc_stream.faces import Image, Mask, Warp, scale_of
from faceocc_stream.tracking.fixed_occluders import FixedOccluders

TRIFLE = 0.03
"""A smaller share of a view is not worth smoothing over."""
BRIDGE, LONGEST_BRIDGE = 3.5, 16
"""The deviation of the blur that spans an occluder: in the picture's pixels, and at most in a view's."""
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True)
class Eraser:
    """Each method takes a BGR view of the picture, and the warp from the view's pixels to the picture's."""

    fixed: FixedOccluders

    def __call__(self, view: Image, window: Warp) -> Image:
        return self.erase(view, window)[0]

    def erase(self, view: Image, window: Warp) -> tuple[Image, Mask]:
        """The view without its fixed occluders and leaves, and where they were."""
        hidden = self.fixed.hidden(window, view.shape) | (cv2.dilate(leaves(view), _CROSS) > 0)
        if np.count_nonzero(hidden) < TRIFLE * hidden.size:
            return view, hidden
        reach = max(1, min(BRIDGE / scale_of(window), LONGEST_BRIDGE))
        known = cv2.cvtColor(view, cv2.COLOR_BGR2BGRA)
        known = cv2.bitwise_and(known, known, mask=(~hidden).view(np.uint8))
        shrink = 2 if reach < 3 else 4
        small = cv2.resize(known, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA).astype(np.float32)
        near, far = (cv2.GaussianBlur(small, (0, 0), sigma / shrink) for sigma in (reach, 2.5 * reach))
        *sums, weight = cv2.split(cv2.add(cv2.scaleAdd(far, 0.02, near), np.array(cv2.mean(small)) * 1e-4))
        smooth = cv2.merge([cv2.divide(one, weight, scale=255, dtype=cv2.CV_8U) for one in sums])
        return cv2.copyTo(cv2.resize(smooth, view.shape[1::-1]), hidden.view(np.uint8), view.copy()), hidden
