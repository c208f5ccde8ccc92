"""Stitches patches into one face (Hu et al., section 2.2), online and in constant memory."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, Floats, Image, Mask, Warp, compose, grey, invert
from faceocc_stream.stitch.lucas_kanade import BACKWARD, IDENTITY, Alignment, align, blur_known

SEEN_WEIGHT = 0.4
"""A pixel is visible on the canvas once its patches' weights add up to this."""
MIN_OVERLAP = 0.05
"""Two pictures that share less of the region than this say nothing about each other."""
FADED = 0.25
"""A patch with less of its weight left is not worth refining."""
OLD_WEIGHT = 1.0
"""All patches past the recent ones together weigh at most this, so that the canvas follows a turning head."""


@dataclass
class _Layer:
    patch: Image
    """As it came, in colour or not."""
    shades: Floats
    """The patch in grey."""
    visible: Floats
    warp: Warp
    gain: float
    """Brings the patch to the canvas's brightness."""
    total: Floats
    """The grey patch on the canvas, times `weight`."""
    weight: Floats
    fade: float = 1.0
    """How much of its weight it still has."""


class Canvas:
    """The weighted average of aligned patches, all grey or all BGR.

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
        self._region: Floats = (np.ones((FACE_SIZE, FACE_SIZE)) if region is None else region).astype(np.float32)
        self._recent, self._levels, self._stiffness, self._min_agreement = recent, levels, stiffness, min_agreement
        self._layers: deque[_Layer] = deque()
        self._old: Floats = np.zeros(0)
        """The mean of the merged patches."""
        self._old_weight = np.zeros_like(self._region)
        self._total, self._weight = np.zeros_like(self._region), np.zeros_like(self._region)

    @property
    def visible(self) -> Mask:
        return self._weight >= SEEN_WEIGHT

    def match(self, patch: Image, visible: Mask | Floats, warp: Warp = IDENTITY) -> Alignment:
        """Align a patch to the canvas, from the guess `warp` (canvas to patch), without adding it."""
        return self._align(grey(patch), visible, warp, self._total, self._weight, self._levels)

    def add(self, patch: Image, visible: Mask | Floats, warp: Warp = IDENTITY) -> bool:
        """Align a patch and place it. False if it contradicts the canvas, and was dropped."""
        alignment = self.match(patch, visible, warp)
        fits = alignment.agreement >= self._min_agreement or alignment.overlap < MIN_OVERLAP * self._region.sum()
        if fits:
            self.place(patch, visible, alignment.warp)
        return fits

    def place(self, patch: Image, visible: Mask | Floats, warp: Warp = IDENTITY, *, keep: float = 1.0) -> None:
        """Add an aligned patch. `visible` weighs its pixels from 0 to 1, and the earlier ones `keep` so much weight."""
        if len(self._layers) == self._recent:
            self._merge(self._layers.popleft())
        if visible.dtype == bool:  # its rim has full weight, and resampling must not draw the occluder into that
            shown = _spread(visible, patch)
            patch = np.where(shown, patch, blur_known(patch.astype(np.float32), shown.astype(np.float32), 1))
        visible = visible.astype(np.float32, copy=False)
        layer = self._lay(patch, grey(patch).astype(np.float32), visible, warp, self._total, self._weight)
        for earlier in self._layers:
            earlier.fade *= keep
        self._old_weight *= keep
        self._layers.append(layer)
        self._sum()

    def refine(self, rounds: int = 1) -> None:
        """Lower the squared difference over all overlaps (equation 4), by aligning each patch to all the others.

        The sum of a patch's squared differences from each other patch is least where its difference from their
        mean is, so one alignment stands for all of its pairs.
        """
        for _ in range(rounds):
            for index, layer in enumerate(list(self._layers)):
                if layer.fade < FADED:
                    continue
                total = self._total - layer.fade * layer.total
                weight = np.maximum(self._weight - layer.fade * layer.weight, 0)
                warp = self._align(layer.shades, layer.visible, layer.warp, total, weight, self._levels[-1:]).warp
                moved = self._layers[index] = self._lay(layer.patch, layer.shades, layer.visible, warp, total, weight)
                moved.fade = layer.fade
                self._total, self._weight = total + moved.fade * moved.total, weight + moved.fade * moved.weight

    def drift(self) -> Warp:
        """From the recent patches' own frames, on average, to the canvas's."""
        shares = [layer.fade * float(layer.weight.sum()) + 1e-6 for layer in self._layers]
        return invert(np.average([layer.warp for layer in self._layers], axis=0, weights=shares))

    def render(self, view: Warp = IDENTITY) -> tuple[Floats, Floats]:
        """The stitched picture with its seams smoothed, and the weight of each pixel. One of no weight means nothing.

        `view` takes the result's pixels to the canvas's. Each patch is resampled only once, which keeps it sharp.
        """
        parts = [(one.patch, one.gain, one.fade * one.visible, compose(one.warp, view)) for one in self._layers]
        parts += [(self._old, 1.0, self._old_weight, view)] if self._old.size else []
        weight = np.zeros_like(self._region)
        total = _spread(weight, parts[0][0])
        for patch, gain, visible, warp in parts:
            own = cv2.warpAffine(visible, warp, weight.shape[::-1], flags=BACKWARD)
            picture = self._resample(patch, warp)
            total, weight = total + picture * _spread(own * np.float32(gain), picture), weight + own
        picture = total / _spread(weight + np.float32(1e-9), total)
        # A seam is where the patches that contribute change by a large share of the weight.
        step = cv2.morphologyEx(weight, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        seam = step > 0.45 * cv2.dilate(weight, np.ones((3, 3), np.uint8))
        smooth = blur_known(picture, _spread(np.minimum(weight, 1), picture), 0.6)
        return np.clip(np.where(_spread(seam, picture), smooth, picture), 0, 255), weight

    def _align(
        self, patch: Image, visible: Mask | Floats, warp: Warp, total: Floats, weight: Floats, levels: Sequence[int]
    ) -> Alignment:
        known = np.minimum(weight, 1) * self._region
        picture = total / (weight + np.float32(1e-6))
        return align(patch, visible, picture, known, warp=warp, levels=levels, iterations=4, stiffness=self._stiffness)

    def _resample(self, patch: Image, warp: Warp) -> Floats:
        sharp = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(patch, warp, self._region.shape[::-1], flags=sharp, borderMode=cv2.BORDER_REPLICATE)
        return picture.astype(np.float32, copy=False)

    def _lay(self, patch: Image, shades: Floats, visible: Floats, warp: Warp, total: Floats, known: Floats) -> _Layer:
        """Bring a patch onto the canvas, at the brightness of what `total` and `known` already hold."""
        picture = self._resample(shades, warp)
        weight = cv2.warpAffine(visible, warp, self._region.shape[::-1], flags=BACKWARD)
        shared = weight * self._region
        even = 2000.0  # holds the gain at 1 when the overlap is only a few pixels
        gain = float((np.vdot(shared, total) + even) / (np.vdot(shared * known, picture) + even))
        return _Layer(patch, shades, visible, warp, gain, picture * weight * np.float32(gain), weight)

    def _merge(self, oldest: _Layer) -> None:
        picture, weight = self._resample(oldest.patch, oldest.warp) * oldest.gain, oldest.fade * oldest.weight
        kept = np.minimum(self._old_weight, np.maximum(OLD_WEIGHT - weight, 0))
        part = _spread(weight / (kept + weight + np.float32(1e-9)), picture)
        self._old = self._old + part * (picture - self._old) if self._old.size else picture
        self._old_weight = kept + weight

    def _sum(self) -> None:
        self._weight = self._old_weight.copy()
        self._total = grey(self._old) * self._weight if self._old.size else np.zeros_like(self._weight)
        for layer in self._layers:
            self._total = cv2.scaleAdd(layer.total, layer.fade, self._total)
            self._weight = cv2.scaleAdd(layer.weight, layer.fade, self._weight)


def _spread(plane: Floats, like: Image) -> Floats:
    """`plane` with as many channels as a picture has."""
    return plane if like.ndim == 2 else np.dstack([plane] * 3)
