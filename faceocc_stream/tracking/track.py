"""One face over time: its motion, its canvas and the verdict on it."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np
from ulid import ULID

from faceocc_stream.detect.detectors import Detection
from faceocc_stream.faces import (
    FACE_WIDTH,
    OVAL,
    Box,
    Face,
    Image,
    Mask,
    Warp,
    box_of,
    compose,
    crop,
    distance,
    scale_of,
    share,
    within,
)
from faceocc_stream.identify.look import Look
from faceocc_stream.identify.verdict import MIN_COVERAGE, MIN_WIDTH, Verdict
from faceocc_stream.occlusion.fill import fill
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.settings.options import Stages
from faceocc_stream.stitch.canvas import MIN_OVERLAP, Canvas
from faceocc_stream.stitch.lucas_kanade import IDENTITY, Alignment
from faceocc_stream.tracking.motion_model import MotionModel
from faceocc_stream.tracking.patches import Cutter, Patch

FAINT, PLAIN = 0.002, 0.3
"""Presences: Lucas-Kanade may carry a track on a faint face, but only a plain one is believed without it."""
MIN_AGREEMENT, DROP = 0.4, 0.25
"""A patch is another face, or misaligned, if it agrees with the canvas less than this, or by this less than usual."""
STEADY_DROP = 0.15
"""The drop that is allowed where patches usually agree perfectly. A steady picture is held to a tighter limit."""
FAINT_AGREEMENT = 0.6
"""A faint face has only its agreement to vouch for it."""
MAX_CORRECTION = 0.2
"""In face widths. The locator is more exact than this, so a larger step of Lucas-Kanade has found something else."""
ONE_WIDTH, SAME_FIND, NEW_GUESS = 1.0, 0.3, 0.2
"""In face widths: how far a face moves between frames at most; how near a detection of the same face lies; and how far
a guess must be from those already tried, since the locator would come to the same face."""
SMOOTHING = 0.3
"""The newest patch's share of a running mean, which so spans about a fifth of a second."""
WHOLE, FEW_FRAMES, SLOW_GAIN = 0.9, 3, 0.03
"""A first look waits for this coverage, or for so many patches and one that adds less than this."""
TRUSTED = 0.3
"""A pixel of less weight may be an occluder's rim."""
SPARE = 0.05
"""A canvas that shows no more of the face than this beyond a patch is not worth its blur."""


def _new_canvas() -> Canvas:
    return Canvas(OVAL, stiffness=0.1, min_agreement=MIN_AGREEMENT)


class State(Enum):
    """A track is on trial until it is announced: till then it may be no face at all, or a lost track's."""

    ON_TRIAL = auto()
    MISSED_ON_TRIAL = auto()
    FOLLOWED = auto()
    LOST = auto()


class Sighting(NamedTuple):
    patch: Patch
    alignment: Alignment
    own: bool
    """Whether the patch shows the track's face."""


class Track:
    """Only the `Tracker` changes a track. Everything else reads it."""

    def __init__(
        self, patch: Patch, now_s: float, false_match_rate: float, score: float, first: tuple[Warp, Face]
    ) -> None:
        self.id = str(ULID())
        self.motion, self.canvas, self.verdict = (
            MotionModel(patch.warp, now_s),
            _new_canvas(),
            Verdict(false_match_rate),
        )
        self.patch, self.born_s = patch, now_s
        self.first = first
        """Where and how it was found."""
        self.state = State.ON_TRIAL
        self.score = score
        """The best that the detector has thought of it: 0 if only the locator has found it."""
        self.frames = 0
        self.presence = patch.presence
        self.unlooked = 0
        """Patches stitched since the last look."""
        self.seen = np.zeros_like(OVAL)
        self._usual_agreement = 0.0
        self._gain = 1.0
        self.stitch(patch, IDENTITY)

    @property
    def started(self) -> bool:
        return self.state in (State.FOLLOWED, State.LOST)

    @property
    def missed(self) -> bool:
        """Whether the last attempt to see it failed."""
        return self.state in (State.MISSED_ON_TRIAL, State.LOST)

    @property
    def box(self) -> Box:
        return box_of(self.patch.warp)

    @property
    def width(self) -> float:
        return FACE_WIDTH * scale_of(self.patch.warp)

    @property
    def coverage(self) -> float:
        return share(self.seen)

    def sight(self, luma: Image, now_s: float, cutter: Cutter, hint: Detection | None) -> Sighting | None:
        """This track's face in a frame; failing that, the face that is in its place, if any.

        `hint` is what a search found nearest to it.
        """
        tried: list[Sighting] = []
        for guess in self._guesses(luma, self.motion.at(now_s), cutter, hint):
            if all(distance(guess, one.patch.warp) > NEW_GUESS for one in tried) and (
                patch := cutter.cut(luma, guess, min_presence=FAINT)
            ):
                alignment = self.canvas.match(patch.face, patch.weight)
                tried.append(Sighting(patch, alignment, self._owns(patch, alignment)))
                if tried[-1].own:
                    if hint and hint.network == "detector" and distance(hint.warp, patch.warp) < SAME_FIND:
                        self.score = max(self.score, hint.score)
                    return tried[-1]
        return tried[0] if tried else None

    def _guesses(self, luma: Image, expected: Warp, cutter: Cutter, hint: Detection | None) -> Iterator[Warp]:
        """Places to try, cheapest first."""
        if self.motion.steady:
            yield expected
        if hint and distance(hint.warp, expected) < ONE_WIDTH:
            yield hint.warp
        if not within(expected, luma.shape):
            return
        yield from sorted(cutter.locator.near(luma, expected), key=lambda warp: distance(warp, expected))[:1]
        if hint and self.started:
            yield hint.warp
        if not self.motion.steady:
            yield expected

    def _owns(self, patch: Patch, alignment: Alignment) -> bool:
        if alignment.overlap < MIN_OVERLAP * np.count_nonzero(OVAL):
            return patch.presence >= PLAIN and distance(patch.warp, self.patch.warp) < ONE_WIDTH
        drop = min(DROP, STEADY_DROP + 1 - self._usual_agreement)
        least = max(MIN_AGREEMENT if patch.presence >= PLAIN else FAINT_AGREEMENT, self._usual_agreement - drop)
        return alignment.agreement >= least and distance(alignment.warp, IDENTITY) < MAX_CORRECTION

    def miss(self) -> None:
        self.state = State.LOST if self.started else State.MISSED_ON_TRIAL

    def start(self) -> None:
        self.state = State.FOLLOWED

    def follow(self, patch: Patch, alignment: Alignment, now_s: float) -> None:
        self.motion.update(patch.warp if patch.presence >= PLAIN else compose(patch.warp, alignment.warp), now_s)
        self.state = State.FOLLOWED if self.started else State.ON_TRIAL
        self.patch, self._stitched_last = patch, False
        self.presence += SMOOTHING * (patch.presence - self.presence)
        step = SMOOTHING if self._usual_agreement else 1
        self._usual_agreement += step * (alignment.agreement - self._usual_agreement)

    def stitch(self, patch: Patch, warp: Warp) -> None:
        self.canvas.place(patch.face, patch.weight, warp)
        before = self.coverage
        self.seen = self.seen | self.canvas.visible
        self._gain = self.coverage - before
        self.frames, self._stitched_last = self.frames + 1, True
        self.unlooked += 1

    def take_over(self, other: "Track") -> None:
        """Go on from where `other`, which turned out to be this face, has got to."""
        self.motion, self.canvas, self.patch, self.presence = other.motion, other.canvas, other.patch, other.presence
        self.frames, self.unlooked, self.state = self.frames + other.frames, other.unlooked, State.FOLLOWED
        self.seen, self._usual_agreement = self.seen | other.seen, other._usual_agreement

    @property
    def judgeable(self) -> bool:
        return self.width >= MIN_WIDTH and share(self.canvas.visible) >= MIN_COVERAGE

    @property
    def ripe(self) -> bool:
        """Whether the canvas is worth a first look: nearly whole, or no longer growing quickly."""
        return self.coverage >= WHOLE or (self.frames >= FEW_FRAMES and self._gain < SLOW_GAIN)

    def look(self, prior: FacePrior, stages: Stages) -> Look:
        """The newest patch if it shows about all that the canvas does, and otherwise the canvas; gaps filled."""
        self.unlooked = 0
        enough = self.patch.share >= share(self.canvas.visible) - SPARE
        if not stages.stitching or (not self.missed and self._stitched_last and enough):
            face, visible = self.patch.face, self.patch.weight > TRUSTED
        else:
            self.canvas.refine()
            face, visible = self.stitched()
        return Look(fill(face, visible, prior) if stages.recovery else face, visible, self.verdict.memory)

    def stitched(self) -> tuple[Image, Mask]:
        drift = self.canvas.drift()
        face = cv2.convertScaleAbs(crop(self.canvas.render(), drift))
        return face, crop(self.canvas.visible.astype(np.float32), drift) > 0.9
