"""One face over time: its course, its canvas and the verdict on it."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from ulid import ULID

from faceocc_stream.faces import FACE_WIDTH, OVAL, Box, Face, Image, Mask, Warp, box_of, compose, crop, scale_of, share
from faceocc_stream.identify.gaps import GAPS
from faceocc_stream.identify.look import Look
from faceocc_stream.identify.verdict import MIN_COVERAGE, MIN_WIDTH, Verdict
from faceocc_stream.ingest.detect import Detection
from faceocc_stream.ingest.tracker import Course, distance, within
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.occlusion.recover import fill
from faceocc_stream.options import Stages
from faceocc_stream.stitch.canvas import Canvas
from faceocc_stream.stitch.lucas_kanade import IDENTITY, Alignment
from faceocc_stream.tracking.patches import Cutter, Patch
from faceocc_stream.views import TrackView

FAINT, PLAIN = 0.002, 0.3
"""Presences: Lucas-Kanade may carry a track on a faint face, but only a plain one is believed without it."""
MIN_AGREEMENT, DROP = 0.4, 0.25
"""A patch is another face, or misaligned, if it agrees with the canvas less than this, or by this less than usual."""
SPARE = 0.05
"""A canvas that shows no more of the face than this beyond a patch is not worth its blur."""


def _new_canvas() -> Canvas:
    return Canvas(OVAL, stiffness=0.1, min_agreement=MIN_AGREEMENT)


class Sighting(NamedTuple):
    patch: Patch
    alignment: Alignment
    own: bool
    """Whether the patch shows the track's face."""


class Track:
    def __init__(
        self, patch: Patch, now_s: float, false_match_rate: float, score: float, first: tuple[Warp, Face]
    ) -> None:
        self.id = str(ULID())
        self.course, self.canvas, self.verdict = Course(patch.warp, now_s), _new_canvas(), Verdict(false_match_rate)
        self.patch, self.born_s = patch, now_s
        self.first = first
        """Where and how it was found."""
        self.lost = False
        """Whether the last attempt to see it failed."""
        self.score = score
        """The best that the detector has thought of it."""
        self.started = False
        """Whether it has been announced. Until then it may be no face at all, or a known track's."""
        self.frames = 0
        self.presence = patch.presence
        self.unlooked = 0
        """Patches stitched since the last look."""
        self._seen = np.zeros_like(OVAL)
        self._usual_agreement = 0.0
        self._gain = 1.0
        self.stitch(patch, IDENTITY)

    @property
    def box(self) -> Box:
        return box_of(self.patch.warp)

    @property
    def width(self) -> float:
        return FACE_WIDTH * scale_of(self.patch.warp)

    @property
    def coverage(self) -> float:
        return share(self._seen)

    def sight(self, luma: Image, now_s: float, cutter: Cutter, hint: Detection | None) -> Sighting | None:
        """This track's face in a frame; failing that, the face that is in its place, if any.

        `hint` is what a search found nearest to it.
        """
        tried: list[Sighting] = []
        for guess in self._guesses(luma, self.course.at(now_s), cutter, hint):
            if all(distance(guess, one.patch.warp) > 0.2 for one in tried) and (
                patch := cutter.cut(luma, guess, min_presence=FAINT)
            ):
                alignment = self.canvas.match(patch.face, patch.weight)
                tried.append(Sighting(patch, alignment, self._owns(patch, alignment)))
                if tried[-1].own:
                    if hint and distance(hint.warp, patch.warp) < 0.3:
                        self.score = max(self.score, hint.score)
                    return tried[-1]
        return tried[0] if tried else None

    def _guesses(self, luma: Image, expected: Warp, cutter: Cutter, hint: Detection | None) -> Iterator[Warp]:
        """Places to try, cheapest first."""
        if self.course.steady:
            yield expected
        if hint and distance(hint.warp, expected) < 1:
            yield hint.warp
        if not within(expected, luma.shape):
            return
        yield from sorted(cutter.locator.near(luma, expected), key=lambda warp: distance(warp, expected))[:1]
        if hint and self.started:
            yield hint.warp
        if not self.course.steady:
            yield expected

    def _owns(self, patch: Patch, alignment: Alignment) -> bool:
        if alignment.overlap < 0.05 * np.count_nonzero(OVAL):
            return patch.presence >= PLAIN and distance(patch.warp, self.patch.warp) < 1
        drop = min(DROP, 0.15 + 1 - self._usual_agreement)  # a steady picture is held to a tighter limit
        least = max(MIN_AGREEMENT if patch.presence >= PLAIN else 0.6, self._usual_agreement - drop)
        return alignment.agreement >= least and distance(alignment.warp, IDENTITY) < 0.2

    def follow(self, patch: Patch, alignment: Alignment, now_s: float) -> None:
        self.course.update(patch.warp if patch.presence >= PLAIN else compose(patch.warp, alignment.warp), now_s)
        self.patch, self.lost, self._stitched_last = patch, False, False
        self.presence += 0.3 * (patch.presence - self.presence)
        self._usual_agreement += (0.3 if self._usual_agreement else 1) * (alignment.agreement - self._usual_agreement)

    def stitch(self, patch: Patch, warp: Warp) -> None:
        self.canvas.place(patch.face, patch.weight, warp)
        before = self.coverage
        self._seen = self._seen | self.canvas.visible
        self._gain = self.coverage - before
        self.frames, self._stitched_last = self.frames + 1, True
        self.unlooked += 1

    def take_over(self, other: "Track") -> None:
        """Go on from where `other`, which turned out to be this face, has got to."""
        self.course, self.canvas, self.patch, self.presence = other.course, other.canvas, other.patch, other.presence
        self.frames, self.unlooked, self.lost = self.frames + other.frames, other.unlooked, False
        self._seen, self._usual_agreement = self._seen | other._seen, other._usual_agreement

    @property
    def judgeable(self) -> bool:
        return self.width >= MIN_WIDTH and share(self.canvas.visible) >= MIN_COVERAGE

    @property
    def ripe(self) -> bool:
        """Whether the canvas is worth a first look: nearly whole, or no longer growing quickly."""
        return self.coverage >= 0.9 or (self.frames >= 3 and self._gain < 0.03)

    def look(self, prior: FacePrior, stages: Stages) -> Look:
        """The newest patch if it shows about all that the canvas does, and otherwise the canvas; gaps filled."""
        self.unlooked = 0
        enough = self.patch.share >= share(self.canvas.visible) - SPARE
        if not stages.stitching or (not self.lost and self._stitched_last and enough):
            face, visible = self.patch.face, self.patch.weight > 0.3
        else:
            self.canvas.refine()
            face, visible = self._stitched()
        return Look(fill(face, visible, prior) if stages.recovery else face, visible, self.verdict.memory)

    def _stitched(self) -> tuple[Image, Mask]:
        drift = self.canvas.drift()
        face = cv2.convertScaleAbs(crop(self.canvas.render(), drift))
        return face, crop(self.canvas.visible.astype(np.float32), drift) > 0.9

    def view(self, prior: FacePrior) -> TrackView:
        canvas, visible = self._stitched()
        person = self.verdict.named.person if self.verdict.named else None
        state = (self.verdict.outcome, person, self._reason(), self.coverage, self.frames)
        pictures = (self.patch.face, self.patch.visible, canvas * visible, visible, fill(canvas, visible, prior))
        return TrackView(self.id, self.box, *state, *pictures)

    def _reason(self) -> str:
        verdict = self.verdict
        if verdict.named:
            return f"matches {verdict.named.person}, with {self.coverage:.0%} of the face seen"
        if not verdict.last:
            if self.width < MIN_WIDTH:
                return f"face {self.width:.0f} pixels wide; {MIN_WIDTH} are needed"
            return f"only {self.coverage:.0%} of the face seen" + (" so far" if self.judgeable else "")
        if not verdict.last.person_id:
            return "nobody is enrolled"
        unseen = [name for name, gap in GAPS.items() if share(gap & self._seen) < share(gap) / 3]
        return "like nobody enrolled" + (f"; {unseen[0]} never seen" if unseen else "")
