"""Cuts a face's patch out of a frame, and says which of its pixels show the face."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceocc_stream.detect.locator import Locator
from faceocc_stream.faces import Face, Floats, Image, Mask, Warp, crop, distance, in_picture, share
from faceocc_stream.occlusion.mask import find_visible
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.settings.options import Stages
from faceocc_stream.tracking.fixed_occluders import FixedOccluders

OFF_CENTRE = 0.08
"""In face widths. The locator is most exact on a face in the middle, so one further off is read again."""


@dataclass(frozen=True)
class Patch:
    face: Face
    visible: Mask
    weight: Floats
    """How far each pixel can be trusted, 0 to 1. It is 0 where the face is hidden."""
    warp: Warp
    presence: float

    @property
    def share(self) -> float:
        return share(self.visible)


@dataclass(frozen=True)
class Cutter:
    locator: Locator
    prior: FacePrior
    fixed_occluders: FixedOccluders
    stages: Stages

    def cut(self, luma: Image, guess: Warp, *, min_presence: float) -> Patch | None:
        """The patch of the face near `guess`, or None if there seems to be none."""
        reading = self.locator.read(luma, guess)
        if reading.presence >= min_presence / 2 and distance(reading.warp, guess) > OFF_CENTRE:
            reading = self.locator.read(luma, reading.warp)
        if reading.presence < min_presence:
            return None
        face, inside = crop(luma, reading.warp), in_picture(reading.warp, luma.shape)
        if not self.stages.occlusion_detection:
            return Patch(face, inside, inside.astype(np.float32), reading.warp, reading.presence)
        belief = reading.belief * (inside & ~self.fixed_occluders.hidden(reading.warp))
        visible = find_visible(face, self.prior, belief=belief) & inside
        # An occluder's rim is blurred into the face, so trust grows only some way from it.
        weight = cv2.erode(visible * belief, np.ones((3, 3), np.uint8)) ** 2
        return Patch(face, visible, weight, reading.warp, reading.presence)
