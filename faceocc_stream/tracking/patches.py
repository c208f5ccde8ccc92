"""Cuts a face's patch out of a frame, and says which of its pixels show the face."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceocc_stream.detect.detectors import Detection, Detector
from faceocc_stream.detect.locator import Locator
from faceocc_stream.faces import (
    Face,
    Floats,
    Image,
    Mask,
    Warp,
    compose,
    crop,
    distance,
    in_picture,
    share,
    similarity,
    widened,
)
from faceocc_stream.settings.options import Stages
from faceocc_stream.tracking.eraser import Eraser
from faceocc_stream.tracking.motion_model import SAME_PLACE

OFF_CENTRE = 0.12
"""In face widths. The locator is most exact on a face in the middle, so one further off is read again."""
DOUBTFUL = 0.4
"""Below this presence the detector is asked too, and what it finds gets this presence."""
TURNED = 0.6
"""So is it about a head that is turned further than this."""
PLAIN_SCORE = 0.75
PROFILE_MARGIN = 0.1
"""A profile is placed less exactly in video than in a photo, and a wider view of it forgives that."""
NEAR_SIDE, NEAR_WINDOW = 96, similarity(1.5, -15.75 - 9j)
"""The detector's view of a guess: at two thirds of its size, and with a margin."""


@dataclass(frozen=True)
class Patch:
    face: Face
    visible: Mask
    weight: Floats
    """How far each pixel can be trusted, 0 to 1. It is 0 where the face is hidden."""
    warp: Warp
    presence: float
    turn: float

    @property
    def share(self) -> float:
        return share(self.visible)


@dataclass(frozen=True)
class Cutter:
    locator: Locator
    detector: Detector
    eraser: Eraser
    stages: Stages

    def cut(self, picture: Image, guess: Warp, *, min_presence: float, plain: bool = False) -> Patch | None:
        """The patch of the face near `guess`, or None if there seems to be none.

        With `plain`, the detector is asked where the locator may be wrong.
        """
        reading = self.locator.read(picture, guess, self.eraser)
        if reading.presence >= min_presence / 2 and distance(reading.warp, guess) > OFF_CENTRE:
            reading = self.locator.read(picture, reading.warp, self.eraser)
        if (
            plain
            and (reading.presence < DOUBTFUL or abs(reading.turn) > TURNED)
            and (found := self._detect(picture, guess))
        ):
            part = 1.0 if reading.presence < DOUBTFUL else 0.5  # two opinions of a profile are better than either
            warp = reading.warp + part * (found.warp - reading.warp)
            reading = replace(reading, warp=warp, presence=max(reading.presence, DOUBTFUL), turn=found.turn)
        if reading.presence < min_presence:
            return None
        reading = replace(reading, warp=widened(reading.warp, reading.turn, PROFILE_MARGIN))
        face, erased = self.eraser.erase(crop(picture, reading.warp), reading.warp)
        inside = in_picture(reading.warp, picture.shape)
        state = reading.warp, reading.presence, reading.turn
        if not self.stages.occlusion_detection:
            return Patch(face, inside, inside.astype(np.float32), *state)
        belief = reading.belief * (inside & ~erased)
        # An occluder's rim is blurred into the face, so trust grows only some way from it.
        return Patch(face, belief > 0.5, cv2.erode(belief, np.ones((3, 3), np.uint8)) ** 2, *state)

    def _detect(self, picture: Image, guess: Warp) -> Detection | None:
        """What the detector finds at `guess`. It knows profiles and odd faces better than the locator does."""
        window = compose(guess, NEAR_WINDOW)
        view = self.eraser(crop(picture, window, NEAR_SIDE), window)
        for one in self.detector.detect(view, min_score=PLAIN_SCORE):
            if distance(warp := compose(window, one.warp), guess) < SAME_PLACE:
                return replace(one, warp=warp)
        return None
