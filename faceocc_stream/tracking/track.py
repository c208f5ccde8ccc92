"""One face over time: its motion, its canvas and the verdict on it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np
from ulid import ULID

from faceocc_stream.detect.detectors import Detection
from faceocc_stream.faces import (
    FACE_WIDTH,
    OVAL,
    WHOLE,
    Box,
    Face,
    Floats,
    Image,
    Warp,
    box_of,
    compose,
    distance,
    grey,
    invert,
    scale_of,
    share,
    side_on,
    within,
)
from faceocc_stream.identify.enhance import POOR
from faceocc_stream.identify.evidence import PROFILE_LOSS, quality
from faceocc_stream.identify.gaps import WORN, nearest_gap
from faceocc_stream.identify.look import Look
from faceocc_stream.identify.verdict import MIN_COVERAGE, MIN_WIDTH, Verdict
from faceocc_stream.occlusion.fill import fill_colour
from faceocc_stream.occlusion.mask import find_visible
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.settings.options import Stages
from faceocc_stream.stitch.canvas import MIN_OVERLAP, Canvas
from faceocc_stream.stitch.lucas_kanade import IDENTITY, Alignment
from faceocc_stream.tracking.motion_model import MotionModel
from faceocc_stream.tracking.patches import TURNED, Cutter, Patch

FAINT, PLAIN = 0.002, 0.3
"""Presences: Lucas-Kanade may carry a track on a faint face, but only a plain one is believed without it."""
MIN_AGREEMENT, DROP = 0.4, 0.25
"""A patch is another face, or misaligned, if it agrees with the canvas less than this, or by this less than usual."""
STEADY_DROP = 0.15
"""The drop that is allowed where patches usually agree perfectly. A steady picture is held to a tighter limit."""
FAINT_AGREEMENT = 0.6
"""A faint face has only its agreement to vouch for it."""
FAIR_OVERLAP = 0.4
"""Over a smaller share of the face, agreement varies more by chance."""
FRESH_S = 0.5
"""A track unseen for longer is left to the searches."""
NO_BREAK_S = 0.3
"""A track that was seen this lately has missed no search."""
CLASH = 0.2
"""How much of their weight the earlier patches keep after one that does not fit them."""
MAX_CORRECTION = 0.2
"""In face widths. The locator is more exact than this, so a larger step of Lucas-Kanade has found something else."""
ONE_WIDTH, SAME_FIND, NEW_GUESS = 1.0, 0.3, 0.2
"""In face widths: how far a face moves between frames at most; how near a detection of the same face lies; and how far
a guess must be from those already tried, since the locator would come to the same face."""
SMOOTHING = 0.3
"""The newest patch's share of a running mean, which so spans about a fifth of a second."""
NEARLY_ALL, FEW_FRAMES, SLOW_GAIN = 0.9, 3, 0.03
"""A first look waits for this coverage, or for a few patches of which the last adds less than this. Twice as many
always do."""
MEMORY_S, MEMORY_TURN, MEMORY_GROWTH = 0.8, 0.4, 0.3
"""The canvas's earlier patches fade to a third in so long, over such a turn, or as the face grows by this share."""
RESTING = 0.2
"""In face widths."""
FULL_WIDTH = 80
"""A wider face is no easier to recognise."""
PLAIN_FACE, PLAIN_PROFILE = 0.85, 0.6
"""A face that shows this much is not filled in: the network minds a hand or a fringe less than a guess. For a profile
less will do, because the prior knows only frontal faces."""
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
    agrees: bool
    """Whether it fits the canvas. After a quick turn, or in new light, the track's own face does not."""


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
        self.hidden = False
        """Whether someone nearer has been close to it since it was lost."""
        self.frames = 0
        self.presence = patch.presence
        self.unlooked = 0
        """Patches stitched since the last look."""
        self.seen = np.zeros_like(OVAL)
        self._usual_agreement = 0.0
        self._gain = 1.0
        self.turn = patch.turn
        self._stitched_at = now_s, patch.turn, math.log(self.motion.width)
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
    def resting(self) -> bool:
        """Whether it is still where it was first found."""
        return distance(self.patch.warp, self.first[0]) < RESTING

    @property
    def coverage(self) -> float:
        return share(self.seen)

    def sight(
        self, picture: Image, now_s: float, cutter: Cutter, hint: Detection | None, searching: bool
    ) -> Sighting | None:
        """This track's face in a frame; failing that, the face that is in its place, if any.

        `hint` is what was found nearest to it, if this frame is one for `searching`.
        """
        tried: list[Sighting] = []
        usual = invert(self.canvas.drift())
        for guess in self._guesses(picture, now_s, cutter, hint, searching):
            if all(distance(guess, one.patch.warp) > NEW_GUESS for one in tried) and (
                patch := cutter.cut(picture, guess, min_presence=FAINT, plain=self.score > 0)
            ):
                alignment = self.canvas.match(patch.face, patch.weight, usual)
                agrees = self._agrees(patch, alignment, usual, now_s)
                own = agrees or self._follows_on(patch, now_s)
                tried.append(Sighting(patch, alignment if agrees else replace(alignment, warp=usual), own, agrees))
                if tried[-1].own:
                    if hint and hint.network == "detector" and distance(hint.warp, patch.warp) < SAME_FIND:
                        self.score = max(self.score, hint.score)
                    return tried[-1]
        return tried[0] if tried else None

    def _guesses(
        self, picture: Image, now_s: float, cutter: Cutter, hint: Detection | None, searching: bool
    ) -> Iterator[Warp]:
        """Places to try, cheapest first."""
        expected, fresh = self.motion.at(now_s), now_s - self.motion.seen_s < FRESH_S
        yield expected
        if hint and distance(hint.warp, expected) < ONE_WIDTH:
            yield hint.warp
        if not within(expected, picture.shape):
            return
        worth_it = fresh and (searching or not self.motion.steady)
        near = cutter.locator.near(picture, expected, cutter.eraser) if worth_it else []
        yield from sorted(near, key=lambda warp: distance(warp, expected))[:1]
        if hint and self.started:
            yield hint.warp

    def _agrees(self, patch: Patch, alignment: Alignment, usual: Warp, now_s: float) -> bool:
        overlap = alignment.overlap / np.count_nonzero(OVAL)
        drop = min(DROP, STEADY_DROP + 1 - self._usual_agreement)
        if now_s - self.motion.seen_s > NO_BREAK_S:
            if overlap < FAIR_OVERLAP / 2:
                return False  # anyone may have come meanwhile, so a trial must tell
        elif overlap < MIN_OVERLAP:
            return patch.presence >= PLAIN and distance(patch.warp, self.motion.at(now_s)) < SAME_FIND
        else:
            drop *= max(1, math.sqrt(FAIR_OVERLAP / overlap))
        least = max(MIN_AGREEMENT if patch.presence >= PLAIN else FAINT_AGREEMENT, self._usual_agreement - drop)
        return alignment.agreement >= least and distance(alignment.warp, usual) < MAX_CORRECTION

    def _follows_on(self, patch: Patch, now_s: float) -> bool:
        """Whether a plain face is just where this one was due. That will do for a track with no verdict."""
        due = now_s - self.motion.seen_s < FRESH_S and distance(patch.warp, self.motion.at(now_s)) < SAME_FIND
        return due and patch.presence >= PLAIN and not (self.verdict.named or self.verdict.stranger)

    def miss(self) -> None:
        self.state = State.LOST if self.started else State.MISSED_ON_TRIAL

    def start(self) -> None:
        self.state = State.FOLLOWED

    def follow(self, patch: Patch, alignment: Alignment, now_s: float) -> None:
        self.motion.update(
            patch.warp
            if patch.presence >= PLAIN
            else compose(patch.warp, compose(alignment.warp, self.canvas.drift())),
            now_s,
        )
        self.state = State.FOLLOWED if self.started else State.ON_TRIAL
        self.patch, self._stitched_last, self.hidden = patch, False, False
        self.presence += SMOOTHING * (patch.presence - self.presence)
        step = SMOOTHING if self._usual_agreement else 1
        self._usual_agreement += step * (alignment.agreement - self._usual_agreement)

    def stitch(self, patch: Patch, warp: Warp, *, agrees: bool = True) -> None:
        now_s, before_s, turn, size = self.motion.seen_s, *self._stitched_at
        self.turn += SMOOTHING * (patch.turn - self.turn)
        self._stitched_at = now_s, self.turn, math.log(self.motion.width)
        change = abs(self.turn - turn) / MEMORY_TURN + abs(self._stitched_at[2] - size) / MEMORY_GROWTH
        keep = math.exp((before_s - now_s) / MEMORY_S - change) * (1 if agrees else CLASH)
        self.canvas.place(patch.face, patch.weight, warp, keep=keep)
        before = self.coverage
        self.seen = self.seen | self.canvas.visible
        self._gain = self.coverage - before
        self.frames, self._stitched_last = self.frames + 1, True
        self.unlooked += 1

    def take_over(self, other: "Track") -> None:
        """Go on from where `other`, which turned out to be this face, has got to."""
        self.motion, self.canvas, self.patch, self.presence = other.motion, other.canvas, other.patch, other.presence
        self.frames, self.unlooked, self.state = self.frames + other.frames, other.unlooked, State.FOLLOWED
        self.seen, self._usual_agreement, self.hidden = self.seen | other.seen, other._usual_agreement, False
        self.turn, self._stitched_at, self._stitched_last = other.turn, other._stitched_at, other._stitched_last

    @property
    def judgeable(self) -> bool:
        return self.width >= MIN_WIDTH and share(self.canvas.visible) >= MIN_COVERAGE

    @property
    def ripe(self) -> bool:
        """Whether the canvas is worth a first look: nearly whole, or no longer growing quickly."""
        return self.coverage >= NEARLY_ALL or self.frames >= (FEW_FRAMES if self._gain < SLOW_GAIN else 2 * FEW_FRAMES)

    @property
    def promise(self) -> float:
        """What a look would be worth now, from 0 to 1."""
        size = min(1, self.motion.width / FULL_WIDTH)
        return size * share(self.canvas.visible) * (1 - PROFILE_LOSS * side_on(self.turn))

    @property
    def grainy(self) -> bool:
        """Whether its looks are poor although the face is large enough. Averaging patches then helps."""
        return bool(self.verdict.last) and self.width >= FULL_WIDTH / 2 and quality(self.verdict.memory) < POOR

    def look(self, prior: FacePrior, stages: Stages) -> Look:
        """The newest patch if it is clean and shows about all that the canvas does, and otherwise the canvas."""
        self.unlooked = 0
        enough = self.patch.share >= share(self.canvas.visible) - SPARE and not self.grainy
        if not stages.stitching or (not self.missed and self._stitched_last and enough):
            face, trust, turn = self.patch.face, np.sqrt(self.patch.weight), self.patch.turn
        else:
            self.canvas.refine()
            (face, trust), turn = self.stitched(), self.turn
        if stages.occlusion_detection:
            trust = trust * find_visible(grey(face), prior, belief=trust)
        visible = trust > 0.5
        if share(visible) > (PLAIN_PROFILE if abs(turn) > TURNED else PLAIN_FACE) and nearest_gap(visible) not in WORN:
            visible = WHOLE if nearest_gap(visible) else visible
        elif stages.recovery:
            face = fill_colour(face, trust, prior)
        return Look(face, visible, turn, self.width, self.verdict.memory)

    def stitched(self) -> tuple[Face, Floats]:
        """The canvas, aligned as its recent patches are, and how far each of its pixels can be trusted."""
        picture, weight = self.canvas.render(self.canvas.drift())
        return cv2.convertScaleAbs(picture), np.sqrt(weight.clip(0, 1))
