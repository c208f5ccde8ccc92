"""Joins the stages: one camera's frames in, its events out. `scan` and the daemon both drive this."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

import numpy as np

from faceocc_stream.announce import Announcer
from faceocc_stream.errors import RecogniserUnavailable
from faceocc_stream.events import TrackEvent
from faceocc_stream.faces import CENTRE, FACE_WIDTH, Box, Image, Mask, Warp, apply, box_of, crop, scale_of
from faceocc_stream.identify.calibration import kind_of, load_calibration
from faceocc_stream.identify.look import Look, Match, Matcher
from faceocc_stream.identify.memory import likeness
from faceocc_stream.identify.verdict import MIN_WIDTH
from faceocc_stream.ingest.decode import Frame
from faceocc_stream.ingest.decoys import Decoys
from faceocc_stream.ingest.detect import Detection, Detector
from faceocc_stream.ingest.motion import MotionGate
from faceocc_stream.ingest.scenery import Scenery
from faceocc_stream.ingest.search import MIN_SCORE, Search
from faceocc_stream.ingest.stills import face_score
from faceocc_stream.ingest.tracker import assign, distance, within
from faceocc_stream.ingest.zones import allows, clip
from faceocc_stream.occlusion.locator import load_locator
from faceocc_stream.occlusion.prior import load_prior
from faceocc_stream.options import Recognition, Stages, Zones
from faceocc_stream.patches import Cutter, Patch
from faceocc_stream.stitch.lucas_kanade import Alignment
from faceocc_stream.track import FAINT, PLAIN, Track
from faceocc_stream.views import Stats, TrackView

STEP_S, SEARCH_S, SWEEP_S = 0.06, 0.19, 5.0
"""The least time between an unsettled track's patches, between searches, and between searches of a still picture.
Settled tracks take a patch at each search."""
HOLD_S = 2.0
"""How long a lost track waits for its face."""
TRIAL_S, TRIAL_HOLD_S = 3.0, 0.25
"""How long an unannounced track has to prove itself a face, and how long it may be lost."""
SAME_PLACE, OVERLAPPING, NEARBY = 0.45, 0.85, 3.5
"""Distances between faces, in face widths."""
MAX_TRACKS, MAX_BIRTHS = 32, 8
MAX_DOUBTFUL = 3
"""How many faces that only the locator saw may be on trial at once. It bounds the cost of clutter."""
MIN_TRACKED_WIDTH = 16


class Pipeline:
    def __init__(
        self,
        camera: str,
        detector: Detector,
        matcher: Matcher,
        recognition: Recognition,
        zones: Zones | None = None,
        stages: Stages | None = None,
    ) -> None:
        self._detector, self._matcher, self._rate = detector, matcher, recognition.false_match_rate
        self._zones, self._stages = zones or Zones(), stages or Stages()
        self._same_face = load_calibration(kind_of(recognition)).same_face
        self._prior, self._locator = load_prior(recognition.prior), load_locator()
        self._search, self._gate, self._decoys = Search(detector, self._locator), MotionGate(), Decoys()
        self._cutter = Cutter(self._locator, self._prior, Scenery((1, 1)), self._stages)
        self._announce, self._stats = Announcer(camera), Stats()
        self._tracks: list[Track] = []
        self._searches = 0
        self._earlier: tuple[float, Image] | None = None
        self._stepped_s = self._searched_s = self._swept_s = -np.inf

    def process(self, frame: Frame) -> list[TrackEvent]:
        """Take the next frame. Most frames are not analysed, and then none of their pixels is read."""
        now = frame.pts
        if now < self._announce.pts:
            self._restart(self._announce.shape)
        self._announce.pts = now
        searching = now - self._searched_s >= SEARCH_S
        stepping = now - self._stepped_s >= STEP_S and any(self._eager(track) for track in self._tracks)
        if not (searching or stepping):
            return []
        if frame.corrupt:
            self._searched_s = self._stepped_s = now
            for track in self._tracks:
                track.lost = True
                self._stats.rejected["corrupt_frame"] += 1
        else:
            self._analyse(frame.luma, now, searching)
        for track in [track for track in self._tracks if self._expired(track, now)]:
            self._end(track)
        return self._announce.take()

    def finish(self, interrupted: bool = False) -> list[TrackEvent]:
        """End every track. The pipeline can then take a new stream from the same camera."""
        self._restart(self._announce.shape, interrupted=interrupted)
        return self._announce.take()

    def views(self) -> list[TrackView]:
        return [track.view(self._prior) for track in self._tracks if track.started]

    def occluders(self) -> Mask | None:
        """The learned fixed occluders (true on them), at a reduced size."""
        learned = self._cutter.scenery.occluders
        return learned if learned.any() else None

    def take_stats(self) -> Stats:
        stats, self._stats = self._stats, Stats()
        return stats

    def _restart(self, shape: tuple[int, ...], *, interrupted: bool = True) -> None:
        for track in list(self._tracks):
            self._end(track, interrupted=interrupted)
        if shape != self._announce.shape:
            self._announce.shape = shape
            self._cutter = Cutter(self._locator, self._prior, Scenery(shape), self._stages)
        self._earlier, self._gate, self._decoys = None, MotionGate(), Decoys()
        self._stepped_s = self._searched_s = self._swept_s = -np.inf

    def _analyse(self, luma: Image, now: float, searching: bool) -> None:
        if luma.shape != self._announce.shape:
            self._restart(luma.shape)
        self._stats.analysed += 1
        found: list[Detection] = []
        if searching:
            with self._timed("detect"):
                found = self._find(luma, now)
        due = [track for track in self._tracks if searching or self._eager(track)]
        with self._timed("stitch"):
            strays = self._follow(due, found, luma, now)
            self._admit(strays, found, luma, now)
        for track in [track for track in self._tracks if track.course.seen_s == now]:
            self._judge(track, luma, now)
        self._stepped_s, self._earlier = now, (now, luma) if self._tracks else None

    def _eager(self, track: Track) -> bool:
        """Whether a track needs frames between searches: it is undecided and in sight, or close to another."""
        if self._announce.pts - track.course.seen_s > 0.5:
            return False
        young = self._announce.pts - track.born_s < (TRIAL_S if track.presence > 0.9 else TRIAL_S / 4)
        if not track.course.steady or (not track.verdict.settled and (young or track.verdict.looks)):
            return True
        return any(distance(track.patch.warp, one.patch.warp) < 1.5 for one in self._tracks if one is not track)

    def _find(self, luma: Image, now: float) -> list[Detection]:
        self._searches += 1
        extent = _head if self._searches % 3 == 0 else _figure  # someone may be in front of a tracked person's body
        known = [extent(track.course.at(when)) for track in self._in_sight(now) for when in (now, now - SEARCH_S)]
        windows, effort = self._gate.windows(luma, known), 1.0
        if now - self._swept_s >= SWEEP_S:
            windows.append((0, 0, luma.shape[1], luma.shape[0]))
            effort, self._swept_s = 4.0 if np.isinf(self._swept_s) else 1.0 + (len(windows) > 1), now
        self._searched_s = now
        self._cutter.scenery.check(luma)
        return self._search.find(luma, clip(windows, self._zones, luma.shape), effort=effort) if windows else []

    def _in_sight(self, now: float) -> list[Track]:
        return [track for track in self._tracks if track.started and now - track.course.seen_s < 1.5 * SEARCH_S]

    def _follow(self, due: list[Track], found: list[Detection], luma: Image, now: float) -> list[Patch]:
        """Move each due track to its face. Returns the faces that were in a track's place, and were not its own."""
        pairs = assign([track.course.at(now) for track in due], [one.warp for one in found], NEARBY)
        hints = {due[i].id: found[j] for i, j in pairs}
        claims: list[tuple[Track, Patch, Alignment]] = []
        strays = []
        for track in due:
            track.lost = True
            if sighting := track.sight(luma, now, self._cutter, hints.get(track.id)):
                if sighting.own:
                    claims.append((track, sighting.patch, sighting.alignment))
                elif track.started:
                    strays.append(sighting.patch)
                    self._stats.rejected["misaligned"] += 1
        # A face that two tracks claim goes to an announced one, and then to the canvas that it agrees with best.
        granted: list[tuple[Track, Patch, Alignment]] = []
        for claim in sorted(claims, key=lambda claim: (not claim[0].started, -claim[2].agreement)):
            if all(distance(claim[1].warp, patch.warp) > SAME_PLACE for _, patch, _ in granted):
                granted.append(claim)
            elif not claim[0].started:
                self._tracks.remove(claim[0])
        for track, patch, alignment in granted:
            track.follow(patch, alignment, now)
            others = (seen.warp for other, seen, _ in granted if other.started and other is not track)
            if any(distance(patch.warp, other) < OVERLAPPING for other in others):
                self._stats.rejected["overlapping"] += 1
            else:
                track.stitch(patch, alignment.warp)
                self._learn(track, now)
        return strays

    def _learn(self, track: Track, now: float) -> None:
        if self._stages.scenery and self._earlier and track.started and track.patch.presence >= PLAIN:
            then, earlier = self._earlier
            if track.course.speed * (now - then) > 0.1:
                self._cutter.scenery.learn(track.patch.face, track.patch.warp, earlier)

    def _admit(self, strays: list[Patch], found: list[Detection], luma: Image, now: float) -> None:
        """Put each face that no track has on trial."""
        for patch in strays:
            if patch.presence >= PLAIN and self._vacant(patch.warp, now, luma.shape):
                self._tracks.append(Track(patch, now, self._rate))
        tried = 0
        for detection in found:
            if tried == MAX_BIRTHS or not self._vacant(detection.warp, now, luma.shape):
                continue
            sure, first = detection.score >= MIN_SCORE, (detection.warp, crop(luma, detection.warp))
            doubtful = sum(not track.started and track.score < MIN_SCORE for track in self._tracks)
            if not sure and (doubtful >= MAX_DOUBTFUL or self._decoys.explain(*first, now)):
                continue
            tried += 1
            born = self._cutter.cut(luma, detection.warp, min_presence=FAINT if sure else 0.5)
            if not born:
                self._decoys.add(*first, now)
            elif self._vacant(born.warp, now, luma.shape):
                self._tracks.append(Track(born, now, self._rate, detection.score))
                self._tracks[-1].first = first

    def _vacant(self, warp: Warp, now: float, shape: tuple[int, ...]) -> bool:
        """Whether a new track may begin at `warp`."""
        present = (track for track in self._tracks if track.course.seen_s == now or not track.started)
        if any(distance(warp, track.course.at(now)) < SAME_PLACE for track in present):
            return False
        if not allows(self._zones, apply(warp, CENTRE), shape):
            return False
        small = FACE_WIDTH * scale_of(warp) < MIN_TRACKED_WIDTH
        if small or len(self._tracks) >= MAX_TRACKS:
            self._stats.rejected["too_small" if small else "too_many"] += 1
            return False
        return True

    def _judge(self, track: Track, luma: Image, now: float) -> None:
        ready = track.unlooked > 0 and (track.ripe or track.verdict.looks > 0)
        if track.started:
            if ready and track.judgeable and track.verdict.wants_look(now, track.coverage):
                self._weigh(track, self._match(self._look(track)), now)
            return
        if not ready or (track.frames > 4 and track.unlooked < 3):
            return
        look = self._look(track)
        is_face = self._is_face(track, look)
        match = self._match(look) if track.judgeable and (is_face or track.presence > 0.8) else None
        if not is_face and not (match and match.false_match <= self._rate / 10):  # a clear match is proof too
            return
        former, alike = self._former_self(track, match, now)
        if former and alike >= 1:
            self._tracks.remove(track)
            former.take_over(track)
            return
        if alike > 0.3 and now - track.born_s < HOLD_S / 2:
            return  # a better look may tell
        track.started = True
        self._announce.started(track)
        if track.width < MIN_WIDTH:
            self._stats.rejected["too_small"] += 1
        self._weigh(track, match, now)

    def _is_face(self, track: Track, look: Look) -> bool:
        """Whether the locator is all but certain of a track on trial, or the detector agrees with it."""
        if track.presence > 0.98 or (track.presence > 0.5 and track.score >= MIN_SCORE) or track.score > 0.88:
            return True
        with self._timed("detect"):
            pictures = (track.patch.face, np.ones_like(look.visible)), (look.face, look.visible)
            return track.presence > 0.1 and any(face_score(*one, self._detector) > 0.4 for one in pictures)

    def _former_self(self, track: Track, match: Match | None, now: float) -> tuple[Track | None, float]:
        """The lost track near a new one that is most like it, and how alike: 1 or more means the same face."""
        former, best = None, 0.0
        for other in self._tracks:
            apart = min(distance(place, track.patch.warp) for place in (other.course.at(now), other.patch.warp))
            if not other.started or not other.lost or apart > NEARBY:
                continue
            if not other.verdict.last:
                alike = float(apart < 1)  # it has no name or looks to pass on
            elif not match:
                alike = 0.5
            elif other.verdict.named and match.false_match <= self._rate:
                alike = 2.0 * (match.person_id == other.verdict.named.person_id)
            else:
                alike = likeness(other.verdict.memory, match.memory) / self._same_face
                if apart < 1 and min(track.patch.share, track.presence) < 0.95:
                    alike = max(alike, 0.5)  # a poor look cannot rule it out
            if alike > best:
                former, best = other, alike
        return former, best

    def _look(self, track: Track) -> Look:
        with self._timed("recover"):
            return track.look(self._prior, self._stages)

    def _match(self, look: Look) -> Match | None:
        with self._timed("identify"):
            try:
                return self._matcher.match(look)
            except RecogniserUnavailable:
                self._stats.rejected["no_recogniser"] += 1
                return None

    def _weigh(self, track: Track, match: Match | None, now: float) -> None:
        if not match:
            return
        if match.continuity < self._same_face / 3 and track.coverage > 0.9 and track.patch.share > 0.9:
            self._end(track, last_look=False)  # another face has taken its place; the next search starts afresh
            self._swept_s = now - SWEEP_S
            return
        self._announce.changed(track, track.verdict.weigh(match, now, track.coverage))

    def _expired(self, track: Track, now: float) -> bool:
        unseen = now - track.course.seen_s
        if not track.started:
            return (
                (track.lost and unseen > TRIAL_HOLD_S)
                or now - track.born_s > TRIAL_S
                or (track.frames > 3 and track.presence < 0.1)
            )
        return track.lost and unseen > (HOLD_S if within(track.course.at(now), self._announce.shape) else TRIAL_HOLD_S)

    def _end(self, track: Track, *, interrupted: bool = False, last_look: bool = True) -> None:
        self._tracks.remove(track)
        if not track.started:
            self._decoys.add(*track.first, self._announce.pts)
            return
        if not interrupted:
            if last_look and not track.verdict.settled and track.unlooked > 1 and track.judgeable:
                if match := self._match(self._look(track)):
                    self._announce.changed(track, track.verdict.weigh(match, self._announce.pts, track.coverage))
            self._announce.changed(track, track.verdict.close())
        self._announce.ended(track, interrupted=interrupted)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = perf_counter()
        try:
            yield
        finally:
            self._stats.stage_seconds[stage] = self._stats.stage_seconds.get(stage, 0.0) + perf_counter() - began


def _head(warp: Warp) -> Box:
    x, y, width, height = box_of(warp)
    return x - width // 3, y - height // 3, width * 5 // 3, height * 3 // 2


def _figure(warp: Warp) -> Box:
    x, y, width, height = box_of(warp)
    return x - 3 * width // 2, y - height // 2, 4 * width, 8 * height
