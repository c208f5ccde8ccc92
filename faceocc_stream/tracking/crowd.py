"""The tracks in one camera's view: which face is whose, and which faces are new."""

from collections.abc import Iterator

from faceocc_stream.faces import CENTRE, FACE_WIDTH, Image, Warp, apply, crop, scale_of
from faceocc_stream.ingest.decoys import Decoys
from faceocc_stream.ingest.detect import Detection
from faceocc_stream.ingest.search import MIN_SCORE
from faceocc_stream.ingest.tracker import assign, distance, within
from faceocc_stream.ingest.zones import allows
from faceocc_stream.options import Zones
from faceocc_stream.tracking.meter import Meter
from faceocc_stream.tracking.patches import Cutter, Patch
from faceocc_stream.tracking.track import FAINT, PLAIN, Sighting, Track

HOLD_S, BRIEF_HOLD_S = 2.0, 0.25
"""How long a lost track waits for its face; and one that is on trial, or has left the picture."""
TRIAL_S = 3.0
"""How long a new track has to prove itself a face."""
SAME_PLACE, OVERLAPPING, NEARBY = 0.45, 0.85, 3.5
"""Distances between faces, in face widths."""
SENIORITY = 0.12
MAX_TRACKS, MAX_BIRTHS = 32, 8
MAX_DOUBTFUL = 3
"""How many faces that only the locator saw may be on trial at once. It bounds the cost of clutter."""
MIN_TRACKED_WIDTH = 16


class Crowd:
    def __init__(self, cutter: Cutter, shape: tuple[int, ...], zones: Zones, rate: float, meter: Meter) -> None:
        self._cutter, self._shape, self._zones, self._rate, self._meter = cutter, shape, zones, rate, meter
        self._tracks: list[Track] = []
        self._decoys = Decoys()
        self._earlier: tuple[float, Image] | None = None

    def __iter__(self) -> Iterator[Track]:
        return iter(self._tracks.copy())

    def remove(self, track: Track) -> None:
        self._tracks.remove(track)

    def put_on_trial(self, patch: Patch, now_s: float) -> None:
        """Begin a track with a face that turned up in another's place."""
        if patch.presence >= PLAIN and self._vacant(patch.warp, now_s):
            self._tracks.append(Track(patch, now_s, self._rate, 0.0, (patch.warp, patch.face)))

    def eager(self, track: Track, now_s: float) -> bool:
        """Whether a track needs frames between searches: it is new, undecided, or close to another."""
        if now_s - track.course.seen_s > 0.5:
            return False
        young = now_s - track.born_s < (TRIAL_S if track.presence > 0.9 else TRIAL_S / 4)
        if not track.course.steady or (not track.verdict.settled and (young or track.verdict.looks)):
            return True
        here = track.course.at(now_s)
        return track.started and any(
            distance(here, other.course.at(now_s)) < (1.5 if other.started else OVERLAPPING)
            for other in self._tracks
            if other is not track
        )

    def update(self, luma: Image, now_s: float, found: list[Detection] | None) -> None:
        """Follow the tracks into a frame. `found` is what a search of it gave; without one, only the eager move."""
        due = [track for track in self._tracks if found is not None or self.eager(track, now_s)]
        strays = self._follow(due, found or [], luma, now_s)
        for patch in strays:
            self.put_on_trial(patch, now_s)
        self._admit(found or [], luma, now_s)
        self._earlier = (now_s, luma) if self._tracks else None

    def expired(self, now_s: float) -> list[Track]:
        """The announced tracks whose time is up. Those that failed their trial are dropped here."""
        for track in self:
            gone = track.lost and now_s - track.course.seen_s > BRIEF_HOLD_S
            faint = track.frames > 3 and track.presence < 0.1
            if not track.started and (gone or faint or now_s - track.born_s > TRIAL_S):
                self._decoys.add(*track.first, now_s)
                self.remove(track)
        return [
            track
            for track in self._tracks
            if track.started
            and track.lost
            and now_s - track.course.seen_s > (HOLD_S if within(track.course.at(now_s), self._shape) else BRIEF_HOLD_S)
        ]

    def _follow(self, due: list[Track], found: list[Detection], luma: Image, now_s: float) -> list[Patch]:
        """Move each due track to its face. Returns the faces that were in a track's place, and were not its own."""
        pairs = assign([track.course.at(now_s) for track in due], [one.warp for one in found], NEARBY)
        hints = {index: found[other] for index, other in pairs}
        claims: list[tuple[Track, Sighting]] = []
        strays = []
        for index, track in enumerate(due):
            track.lost = True
            sighting = track.sight(luma, now_s, self._cutter, hints.get(index))
            if sighting and sighting.own:
                claims.append((track, sighting))
            elif sighting and track.started:
                strays.append(sighting.patch)
                self._meter.reject("misaligned")
        granted = self._grant(claims)
        for track, (patch, alignment, _) in granted:
            track.follow(patch, alignment, now_s)
            others = (seen.patch.warp for other, seen in granted if other.started and other is not track)
            if any(distance(patch.warp, other) < OVERLAPPING for other in others):
                self._meter.reject("overlapping")  # some of its pixels may be the other face's
            else:
                track.stitch(patch, alignment.warp)
                self._teach(track, now_s)
        return strays

    def _grant(self, claims: list[tuple[Track, Sighting]]) -> list[tuple[Track, Sighting]]:
        """A face that two tracks claim goes to the canvas that it agrees with best, an announced one for choice."""
        granted: list[tuple[Track, Sighting]] = []
        for track, sighting in sorted(
            claims, key=lambda claim: -claim[1].alignment.agreement - SENIORITY * claim[0].started
        ):
            if all(distance(sighting.patch.warp, other.patch.warp) > SAME_PLACE for _, other in granted):
                granted.append((track, sighting))
            elif not track.started:
                self.remove(track)
        return granted

    def _teach(self, track: Track, now_s: float) -> None:
        if self._cutter.stages.scenery and self._earlier and track.started and track.patch.presence >= PLAIN:
            then_s, earlier = self._earlier
            if track.course.speed * (now_s - then_s) > 0.12:
                self._cutter.scenery.learn(track.patch.face, track.patch.warp, earlier)

    def _admit(self, found: list[Detection], luma: Image, now_s: float) -> None:
        """Put each face that no track has on trial."""
        tried = 0
        for detection in found:
            if tried == MAX_BIRTHS or not self._vacant(detection.warp, now_s):
                continue
            sure, first = detection.score >= MIN_SCORE, (detection.warp, crop(luma, detection.warp))
            doubtful = sum(not track.started and track.score < MIN_SCORE for track in self._tracks)
            if not sure and (doubtful >= MAX_DOUBTFUL or self._decoys.explain(*first, now_s)):
                continue
            tried += 1
            patch = self._cutter.cut(luma, detection.warp, min_presence=FAINT if sure else 0.5)
            if not patch:
                self._decoys.add(*first, now_s)
            elif self._vacant(patch.warp, now_s):
                self._tracks.append(Track(patch, now_s, self._rate, detection.score, first))

    def _vacant(self, warp: Warp, now_s: float) -> bool:
        """Whether a new track may begin at `warp`."""
        present = (track for track in self._tracks if not (track.lost and track.started))
        if any(distance(warp, track.course.at(now_s)) < SAME_PLACE for track in present):
            return False
        if not allows(self._zones, apply(warp, CENTRE), self._shape):
            return False
        small = FACE_WIDTH * scale_of(warp) < MIN_TRACKED_WIDTH
        if small or len(self._tracks) >= MAX_TRACKS:
            self._meter.reject("too_small" if small else "too_many")
            return False
        return True
