"""Stitches patches into one face (Hu et al., section 2.2), online and in constant memory."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, Floats, Image, Mask, Warp, invert
from faceocc_stream.stitch.lucas_kanade import BACKWARD, IDENTITY, Alignment, align, blur_known

SEEN_WEIGHT = 0.4
"""A pixel is visible on the canvas once its patches' weights add up to this."""
MIN_OVERLAP = 0.05
"""Two pictures that share less of the region than this say nothing about each other."""
OLD_WEIGHT = 1.0
"""All patches past the recent ones together weigh at most this, so that the canvas follows a turning head."""


@dataclass
class _Layer:
    patch: Floats
    visible: Floats
    warp: Warp
    total: Floats
    """The patch on the canvas, times `weight`."""
    weight: Floats


class Canvas:
    """The weighted average of aligned patches.

    The last `recent` patches stay apart, so that `refine` can still move them; older ones are merged. `region`
    says where alignment may look, and gives the canvas its shape. `levels` and `stiffness` are `align`'s. A patch
    whose details correlate with the canvas by less than `min_agreement` is dropped.
    """

    def __init__(
        self,
        region: Mask | None = None,
        *,
        recent: int = 8,
        levels: Sequence[int] = (2, 1),
        stiffness: float = 0.0,
        min_agreement: float = 0.5,
    ) -> None:
        self._region = (np.ones((FACE_SIZE, FACE_SIZE)) if region is None else region).astype(np.float32)
        self._recent, self._levels, self._stiffness, self._min_agreement = recent, levels, stiffness, min_agreement
        self._layers: deque[_Layer] = deque()
        self._old_total, self._old_weight = np.zeros_like(self._region), np.zeros_like(self._region)
        self._total, self._weight = np.zeros_like(self._region), np.zeros_like(self._region)
        self.patches = 0

    @property
    def visible(self) -> Mask:
        return self._weight >= SEEN_WEIGHT

    def match(self, patch: Image, visible: Mask | Floats, warp: Warp = IDENTITY) -> Alignment:
        """Align a patch to the canvas, from the guess `warp` (canvas to patch), without adding it."""
        return self._align(patch, visible, warp, self._total, self._weight, self._levels)

    def fits(self, alignment: Alignment) -> bool:
        """Whether a matched patch belongs here. One that hardly overlaps the canvas cannot contradict it."""
        return alignment.agreement >= self._min_agreement or alignment.overlap < MIN_OVERLAP * self._region.sum()

    def add(self, patch: Image, visible: Mask | Floats, warp: Warp = IDENTITY) -> bool:
        """Align a patch and place it. False if it failed to align, and was dropped."""
        alignment = self.match(patch, visible, warp)
        fits = self.fits(alignment)
        if fits:
            self.place(patch, visible, alignment.warp)
        return fits

    def place(self, patch: Image, visible: Mask | Floats, warp: Warp = IDENTITY) -> None:
        """Add an aligned patch. `visible` weighs its pixels from 0 to 1."""
        if len(self._layers) == self._recent:
            oldest = self._layers.popleft()
            keep = np.minimum(1, np.maximum(OLD_WEIGHT - oldest.weight, 0) / (self._old_weight + np.float32(1e-6)))
            self._old_total = self._old_total * keep + oldest.total
            self._old_weight = self._old_weight * keep + oldest.weight
        patch, visible = patch.astype(np.float32), visible.astype(np.float32)
        patch = np.where(visible > 0.05, patch, blur_known(patch, visible, 1))  # or the occluder would ring into it
        self._layers.append(self._lay(patch, visible, warp, self._total, self._weight))
        self.patches += 1
        self._sum()

    def refine(self, rounds: int = 1) -> None:
        """Lower the squared difference over all overlaps (equation 4), by aligning each patch to all the others.

        The sum of a patch's squared differences from each other patch is least where its difference from their
        mean is, so one alignment stands for all of its pairs.
        """
        for _ in range(rounds):
            for index, layer in enumerate(list(self._layers)):
                total, weight = self._total - layer.total, np.maximum(self._weight - layer.weight, 0)
                warp = self._align(layer.patch, layer.visible, layer.warp, total, weight, self._levels[-1:]).warp
                moved = self._layers[index] = self._lay(layer.patch, layer.visible, warp, total, weight)
                self._total, self._weight = total + moved.total, weight + moved.weight

    def drift(self) -> Warp:
        """From the recent patches' own frames, on average, to the canvas's."""
        shares = [float(layer.weight.sum()) + 1e-6 for layer in self._layers]
        return invert(np.average([layer.warp for layer in self._layers], axis=0, weights=shares))

    def render(self) -> Floats:
        """The stitched picture, with its seams smoothed. Pixels that are not `visible` mean nothing."""
        picture = self._total / (self._weight + np.float32(1e-6))
        trust = np.minimum(self._weight, 1)
        # A seam is where the patches that contribute change by a large share of the weight.
        step = cv2.morphologyEx(self._weight, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        seam = step > 0.45 * cv2.dilate(self._weight, np.ones((3, 3), np.uint8))
        return np.clip(np.where(seam, blur_known(picture, trust, 0.6), picture), 0, 255)

    def _align(
        self, patch: Image, visible: Mask | Floats, warp: Warp, total: Floats, weight: Floats, levels: Sequence[int]
    ) -> Alignment:
        known = np.minimum(weight, 1) * self._region
        picture = total / (weight + np.float32(1e-6))
        return align(patch, visible, picture, known, warp=warp, levels=levels, iterations=5, stiffness=self._stiffness)

    def _lay(self, patch: Floats, visible: Floats, warp: Warp, total: Floats, known: Floats) -> _Layer:
        """Bring a patch onto the canvas, at the brightness of what `total` and `known` already hold."""
        size = self._region.shape[::-1]
        sharp = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(patch, warp, size, flags=sharp, borderMode=cv2.BORDER_REPLICATE)
        weight = cv2.warpAffine(visible, warp, size, flags=BACKWARD)
        shared = weight * self._region
        even = 2000.0  # holds the gain at 1 when the overlap is only a few pixels
        gain = (np.vdot(shared, total) + even) / (np.vdot(shared * known, picture) + even)
        return _Layer(patch, visible, warp, picture * weight * np.float32(gain), weight)

    def _sum(self) -> None:
        self._total, self._weight = self._old_total.copy(), self._old_weight.copy()
        for layer in self._layers:
            self._total += layer.total
            self._weight += layer.weight
