"""Joins the stages: one camera's frames in, its events out. `scan` and the daemon both drive this."""

import math

from faceocc_stream.detect.detectors import Detection, Detector, distinct
from faceocc_stream.detect.leaves import LeafGate
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.detect.motion_gate import MotionGate
from faceocc_stream.detect.search import BUDGET, Search
from faceocc_stream.detect.zones import clip
from faceocc_stream.events import TrackEvent
from faceocc_stream.faces import Box, Mask, Warp, box_of
from faceocc_stream.identify.look import Matcher
from faceocc_stream.identify.verdict import MIN_WIDTH
from faceocc_stream.media.decode import Frame
from faceocc_stream.occlusion.prior import load_prior
from faceocc_stream.settings.options import Recognition, Stages, Zones
from faceocc_stream.tracking.announce import Announcer, Moment
from faceocc_stream.tracking.describe import describe
from faceocc_stream.tracking.eraser import Eraser
from faceocc_stream.tracking.fixed_occluders import FixedOccluders
from faceocc_stream.tracking.judge import Judge
from faceocc_stream.tracking.patches import Cutter
from faceocc_stream.tracking.stats import Meter, Stats
from faceocc_stream.tracking.track import State
from faceocc_stream.tracking.tracker import Tracker, Witness
from faceocc_stream.tracking.views import TrackView

STEP_S, SEARCH_S, SWEEP_S = 0.06, 0.19, 5.0
"""The least time between an unsettled track's patches, between searches where something moves, and between searches
of the whole picture. Settled tracks take a patch at each search."""
BREAK_S = 5.0
"""No track outlasts a longer gap between frames, as a motion-triggered recorder leaves, unless all are as long."""
BODY_EVERY = 3
"""A tracked person's body explains its own motion, except at every so many searches: someone may be in front of it."""
COVERED = 0.8
"""A face that shows less than this, and that the detector has not found, is one for the locator to search for."""
BEHIND_EFFORT, SWAYING_EFFORT = 0.5, 0.1
"""In budgets, where leaves fill a large picture: for what changes behind them, and for all the rest."""
FIRST_EFFORT = 4
"""In budgets. The first search has no motion to go by, and must find whoever is already there."""


class Pipeline:
    _stepped_s: float
    _searched_s: float
    _swept_s: float

    def __init__(
        self,
        camera: str,
        detector: Detector,
        matcher: Matcher,
        recognition: Recognition,
        zones: Zones | None = None,
        stages: Stages | None = None,
        witness: Witness | None = None,
    ) -> None:
        self._rate, self._zones, self._stages = recognition.false_match_rate, zones or Zones(), stages or Stages()
        self._announce, self._meter, self._witness = Announcer(camera), Meter(), witness
        self._judge, self._prior = Judge(detector, matcher, recognition, self._meter), load_prior(recognition.prior)
        self._search, self._fixed = Search(detector, load_locator()), FixedOccluders((1, 1))
        self._detector, self._now = detector, Moment(0.0, (0, 0))
        self._interval_s = 0.0
        self._begin()

    def process(self, frame: Frame) -> list[TrackEvent]:
        """Take the next frame. Most frames are not analysed, and then none of their pixels is read."""
        now_s = frame.pts
        if now_s < self._now.pts:
            self._restart(interrupted=True)
        elif now_s - self._now.pts > max(BREAK_S, 3 * self._interval_s):
            self._restart(interrupted=False)
        self._interval_s = now_s - self._now.pts
        self._now = Moment(now_s, self._now.shape)
        searching, tracker = now_s - self._searched_s >= SEARCH_S, self._tracker
        if searching or (now_s - self._stepped_s >= STEP_S and any(tracker.eager(one, now_s) for one in tracker)):
            if frame.corrupt:
                self._tracker.skip(self._now)
            else:
                self._analyse(frame, searching)
            self._stepped_s, self._searched_s = now_s, now_s if searching else self._searched_s
        return self._announce.take()

    def finish(self, interrupted: bool = False) -> list[TrackEvent]:
        """End every track. The pipeline can then take a new stream from the same camera."""
        self._restart(interrupted=interrupted)
        return self._announce.take()

    def views(self) -> list[TrackView]:
        return [describe(track, self._prior) for track in self._tracker if track.started]

    def occluders(self) -> Mask | None:
        """The learned fixed occluders (true on them), at a reduced size."""
        learned = self._fixed.occluders
        return learned if learned.any() else None

    def take_stats(self) -> Stats:
        return self._meter.take()

    def _begin(self) -> None:
        cutter = Cutter(load_locator(), self._detector, Eraser(self._fixed), self._stages)
        self._tracker = Tracker(
            cutter, self._prior, self._judge, self._announce, self._zones, self._rate, self._meter, self._witness
        )
        self._gate, self._leaf_gate, self._searches = MotionGate(), LeafGate(), 0
        self._stepped_s = self._searched_s = self._swept_s = -math.inf

    def _restart(self, *, interrupted: bool, shape: tuple[int, ...] | None = None) -> None:
        self._tracker.finish(self._now, interrupted=interrupted)
        if shape:
            self._now, self._fixed = Moment(self._now.pts, shape), FixedOccluders(shape)
        self._begin()

    def _analyse(self, frame: Frame, searching: bool) -> None:
        if frame.luma.shape != self._now.shape:
            self._restart(interrupted=True, shape=frame.luma.shape)
        self._meter.stats.analysed += 1
        with self._meter.timing("detect"):
            found = self._find(frame) if searching else None
        if found or any(self._tracker):  # an empty scene is never converted to colour
            self._tracker.update(frame.colour, self._now, found)
        for track in self._tracker:
            if (
                track.state is State.FOLLOWED
                and track.patch.share < COVERED
                and track.width >= MIN_WIDTH
                and not track.score
            ):
                self._search.expect(track.patch.warp, frame.pts)

    def _find(self, frame: Frame) -> list[Detection]:
        luma, now_s = frame.luma, frame.pts
        self._searches += 1
        extent = _head if self._searches % BODY_EVERY == 0 else _figure
        motions = [track.motion for track in self._tracker if track.state is State.FOLLOWED]
        known = [extent(motion.at(when_s)) for motion in motions for when_s in (now_s, now_s - SEARCH_S)]
        windows, effort, found = self._gate.windows(luma, known), 1.0, list[Detection]()
        if sum(width * height for _, _, width, height in windows) > max(luma.size / 2, BUDGET):
            behind = self._leaf_gate.windows(frame.colour, known)
            if behind is not None:
                found, effort = self._search_in(frame, behind, BEHIND_EFFORT), SWAYING_EFFORT
        if now_s - self._swept_s >= SWEEP_S:
            effort, self._swept_s = FIRST_EFFORT if self._searches == 1 else effort + bool(windows), now_s
            windows.append((0, 0, luma.shape[1], luma.shape[0]))
        if self._stages.fixed_occluders and (windows or any(self._tracker)):
            self._fixed.learn(luma, (track.box for track in self._tracker if track.resting))
        return distinct(found + self._search_in(frame, windows, effort))

    def _search_in(self, frame: Frame, windows: list[Box], effort: float) -> list[Detection]:
        if not (windows := windows and clip(windows, self._zones, frame.luma.shape)):
            return []
        return self._search.find(frame.colour, windows, frame.pts, effort=effort, tidy=Eraser(self._fixed))


def _head(warp: Warp) -> Box:
    x, y, width, height = box_of(warp)
    return x - width // 2, y - height // 3, width * 2, height * 7 // 4


def _figure(warp: Warp) -> Box:
    x, y, width, height = box_of(warp)
    return x - 3 * width // 2, y - height // 2, 4 * width, 8 * height
