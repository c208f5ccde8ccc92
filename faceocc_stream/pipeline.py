"""Joins the stages: one camera's frames in, its events out. `scan` and the daemon both drive this."""

import math

from faceocc_stream.events import TrackEvent
from faceocc_stream.faces import Box, Image, Mask, Warp, box_of
from faceocc_stream.identify.look import Matcher
from faceocc_stream.ingest.decode import Frame
from faceocc_stream.ingest.detect import Detection, Detector
from faceocc_stream.ingest.motion import MotionGate
from faceocc_stream.ingest.scenery import Scenery
from faceocc_stream.ingest.search import Search
from faceocc_stream.ingest.zones import clip
from faceocc_stream.occlusion.locator import load_locator
from faceocc_stream.options import Recognition, Stages, Zones
from faceocc_stream.tracking.announce import Announcer
from faceocc_stream.tracking.crowd import Crowd
from faceocc_stream.tracking.judge import Judge
from faceocc_stream.tracking.meter import Meter
from faceocc_stream.tracking.patches import Cutter
from faceocc_stream.views import Stats, TrackView

STEP_S, SEARCH_S, SWEEP_S = 0.06, 0.19, 5.0
"""The least time between an unsettled track's patches, between searches where something moves, and between searches
of the whole picture. Settled tracks take a patch at each search."""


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
    ) -> None:
        self._rate, self._zones, self._stages = recognition.false_match_rate, zones or Zones(), stages or Stages()
        self._announce, self._meter = Announcer(camera), Meter()
        self._judge = Judge(detector, matcher, recognition, self._stages, self._announce, self._meter)
        self._search, self._scenery = Search(detector, load_locator()), Scenery((1, 1))
        self._begin()

    def process(self, frame: Frame) -> list[TrackEvent]:
        """Take the next frame. Most frames are not analysed, and then none of their pixels is read."""
        now_s = frame.pts
        if now_s < self._announce.pts:
            self._restart(interrupted=True)
        self._announce.pts = now_s
        searching = now_s - self._searched_s >= SEARCH_S
        if searching or (now_s - self._stepped_s >= STEP_S and any(self._crowd.eager(t, now_s) for t in self._crowd)):
            if frame.corrupt:
                for track in self._crowd:
                    track.lost = True
                    self._meter.reject("corrupt_frame")
            else:
                self._analyse(frame.luma, now_s, searching)
            self._stepped_s, self._searched_s = now_s, now_s if searching else self._searched_s
            for track in self._crowd.expired(now_s):
                self._judge.end(track, self._crowd)
        return self._announce.take()

    def finish(self, interrupted: bool = False) -> list[TrackEvent]:
        """End every track. The pipeline can then take a new stream from the same camera."""
        self._restart(interrupted=interrupted)
        return self._announce.take()

    def views(self) -> list[TrackView]:
        return [track.view(self._judge.prior) for track in self._crowd if track.started]

    def occluders(self) -> Mask | None:
        """The learned fixed occluders (true on them), at a reduced size."""
        learned = self._scenery.occluders
        return learned if learned.any() else None

    def take_stats(self) -> Stats:
        return self._meter.take()

    def _begin(self) -> None:
        cutter = Cutter(load_locator(), self._judge.prior, self._scenery, self._stages)
        self._crowd = Crowd(cutter, self._announce.shape, self._zones, self._rate, self._meter)
        self._gate, self._searches = MotionGate(), 0
        self._stepped_s = self._searched_s = self._swept_s = -math.inf

    def _restart(self, *, interrupted: bool, shape: tuple[int, ...] | None = None) -> None:
        for track in self._crowd:
            self._judge.end(track, self._crowd, interrupted=interrupted)
        if shape:
            self._announce.shape, self._scenery = shape, Scenery(shape)
        self._begin()

    def _analyse(self, luma: Image, now_s: float, searching: bool) -> None:
        if luma.shape != self._announce.shape:
            self._restart(interrupted=True, shape=luma.shape)
        self._meter.stats.analysed += 1
        with self._meter.timing("detect"):
            found = self._find(luma, now_s) if searching else None
        with self._meter.timing("stitch"):
            self._crowd.update(luma, now_s, found)
        for track in self._crowd:
            if track.course.seen_s == now_s:
                self._judge.consider(track, self._crowd)

    def _find(self, luma: Image, now_s: float) -> list[Detection]:
        self._searches += 1
        extent = _head if self._searches % 3 == 0 else _figure  # someone may be in front of a tracked person's body
        courses = [track.course for track in self._crowd if track.started and not track.lost]
        known = [extent(course.at(when_s)) for course in courses for when_s in (now_s, now_s - SEARCH_S)]
        windows, effort = self._gate.windows(luma, known), 1
        if now_s - self._swept_s >= SWEEP_S:
            effort, self._swept_s = 4 if self._searches == 1 else 1 + bool(windows), now_s
            windows.append((0, 0, luma.shape[1], luma.shape[0]))
        self._scenery.check(luma)
        return self._search.find(luma, clip(windows, self._zones, luma.shape), effort=effort) if windows else []


def _head(warp: Warp) -> Box:
    x, y, width, height = box_of(warp)
    return x - width // 3, y - height // 3, width * 5 // 3, height * 3 // 2


def _figure(warp: Warp) -> Box:
    x, y, width, height = box_of(warp)
    return x - 3 * width // 2, y - height // 2, 4 * width, 8 * height
