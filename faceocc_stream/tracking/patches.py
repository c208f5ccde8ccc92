"""Cuts a face's patch out of a frame, and says which of its pixels show the face."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, Face, Floats, Image, Mask, Warp, crop, share
from faceocc_stream.ingest.scenery import Scenery
from faceocc_stream.ingest.tracker import distance
from faceocc_stream.occlusion.detect import find_visible
from faceocc_stream.occlusion.locator import Locator
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.options import Stages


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
    scenery: Scenery
    stages: Stages

    def cut(self, luma: Image, guess: Warp, *, min_presence: float) -> Patch | None:
        """The patch of the face near `guess`, or None if there seems to be none."""
        reading = self.locator.read(luma, guess)
        if reading.presence >= min_presence / 2 and distance(reading.warp, guess) > 0.08:
            reading = self.locator.read(luma, reading.warp)  # it is most exact on a face in the middle
        if reading.presence < min_presence:
            return None
        face, inside = crop(luma, reading.warp), _inside(luma.shape, reading.warp)
        if not self.stages.occlusion_detection:
            return Patch(face, inside, inside.astype(np.float32), reading.warp, reading.presence)
        belief = reading.belief * (inside & ~self.scenery.hidden(reading.warp))
        visible = find_visible(face, self.prior, belief=belief) & inside
        # An occluder's rim is blurred into the face, so trust grows only some way from it.
        weight = cv2.erode(visible * belief, np.ones((3, 3), np.uint8)) ** 2
        return Patch(face, visible, weight, reading.warp, reading.presence)


def _inside(shape: tuple[int, ...], warp: Warp) -> Mask:
    """Which pixels of the face at `warp` lie within a picture."""
    steps = np.arange(FACE_SIZE, dtype=np.float32)
    x, y = (np.add.outer(steps * down + shift, steps * across) for across, down, shift in warp.tolist())
    inside: Mask = (x >= 0) & (x <= shape[1] - 1) & (y >= 0) & (y <= shape[0] - 1)
    return inside
