"""Owns one camera's tracks: it begins, follows, announces, joins and ends them."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from faceocc_stream.detect.decoys import Decoys
from faceocc_stream.detect.detectors import Detection
from faceocc_stream.detect.zones import allows
from faceocc_stream.faces import CENTRE, FACE_WIDTH, Image, Warp, apply, crop, distance, scale_of, within
from faceocc_stream.identify.look import Look, Match
from faceocc_stream.identify.verdict import MIN_WIDTH, Weighing
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.settings.options import Zones
from faceocc_stream.tracking.announce import Announcer, Moment
from faceocc_stream.tracking.judge import CLEAR_MATCH, EVEN, OTHER, POSSIBLE, SAME, Judge
from faceocc_stream.tracking.motion_model import CLOSE, NEARBY, OVERLAPPING, SAME_PLACE, assign
from faceocc_stream.tracking.patches import Cutter, Patch
from faceocc_stream.tracking.stats import Meter
from faceocc_stream.tracking.track import FAINT, FEW_FRAMES, FRESH_S, NEARLY_ALL, PLAIN, Sighting, State, Track

HOLD_S, BRIEF_HOLD_S = 2.0, 0.25
"""How long a lost track waits for its face; and one that is on trial, or has left the picture."""
HIDDEN_HOLD_S = 4.0
"""How long a named one waits if someone nearer may be in front of it."""
TRIAL_S = 3.0
"""How long a new track has to prove itself a face."""
PROMISING, UNPROMISING_S = 0.9, 0.75
"""A new track of less presence than this is likely clutter, and gets every frame only for so long."""
STITCHED = 0.02
"""The least presence of a patch that is stitched. With fainter ones, a canvas could slide onto the background."""
BRISK = 1.0
"""In face widths a second. A slower face is easily found again at the next search."""
EARLY_FRAMES = 4
"""A track on trial is tried at each of its first patches, and then only once it has gained a few."""
SENIORITY = 0.12
"""How much better a track on trial must agree with a face to take it from an announced one."""
BEHIND = 0.75
"""A face that is smaller than another by this factor is behind it."""
MAX_TRACKS, MAX_BIRTHS = 32, 8
MAX_DOUBTFUL = 3
"""How many faces that only the locator saw may be on trial at once. It bounds the cost of clutter."""
MIN_TRACKED_WIDTH = 16

Witness: TypeAlias = Callable[[str, Weighing], object]
"""Hears each look that counts for a track, with the track's id."""


class Tracker:
    def __init__(
        self,
        cutter: Cutter,
        prior: FacePrior,
        judge: Judge,
        announcer: Announcer,
        zones: Zones,
        rate: float,
        meter: Meter,
        witness: Witness | None = None,
    ) -> None:
        self._cutter, self._judge, self._announce = cutter, judge, announcer
        self._zones, self._rate, self._meter = zones, rate, meter
        self._prior, self._witness = prior, witness
        self._tracks: list[Track] = []
        self._decoys = Decoys()

    def __iter__(self) -> Iterator[Track]:
        return iter(self._tracks.copy())

    def eager(self, track: Track, now_s: float) -> bool:
        """Whether a track needs frames between searches: it is new, has more to stitch, or is passing another."""
        if now_s - track.motion.seen_s > FRESH_S:
            return False
        if not track.motion.steady:
            return True
        young = now_s - track.born_s < (TRIAL_S if track.presence > PROMISING else UNPROMISING_S)
        undecided = track.verdict.gaining and (young or track.verdict.looks) and track.width >= MIN_WIDTH
        brisk = track.motion.speed > BRISK and not track.verdict.looks
        if undecided and (track.patch.share < NEARLY_ALL or track.grainy or brisk):
            return True
        here = track.motion.at(now_s)
        return track.started and any(
            distance(here, other.motion.at(now_s)) < (CLOSE if other.started else OVERLAPPING)
            and track.motion.speed_past(other.motion) > BRISK / 2
            for other in self._tracks
            if other is not track
        )

    def update(self, picture: Image, now: Moment, found: list[Detection] | None) -> None:
        """Follow the tracks into a frame. `found` is what a search of it gave; without one, only the eager move."""
        with self._meter.timing("stitch"):
            due = [track for track in self._tracks if found is not None or self.eager(track, now.pts)]
            for patch in self._follow(due, found, picture, now.pts):
                self._put_on_trial(patch, now)
            self._admit(found or [], picture, now)
        for track in self:
            if track.motion.seen_s == now.pts:
                self._consider(track, now)
        self._expire(now)

    def skip(self, now: Moment) -> None:
        """Pass over a frame that is damaged."""
        for track in self._tracks:
            track.miss()
            self._meter.reject("corrupt_frame")
        self._expire(now)

    def finish(self, now: Moment, *, interrupted: bool) -> None:
        for track in self:
            self._end(track, now, interrupted=interrupted)

    def _follow(self, due: list[Track], found: list[Detection] | None, picture: Image, now_s: float) -> list[Patch]:
        """Move each due track to its face. Returns the faces that were in a track's place, and were not its own."""
        searching, found = found is not None, found or []
        pairs = assign([track.motion.at(now_s) for track in due], [one.warp for one in found], NEARBY)
        hints = {index: found[other] for index, other in pairs}
        claims: list[tuple[Track, Sighting]] = []
        strays = []
        for index, track in enumerate(due):
            waiting = track.state is State.LOST and not self._vacant_of_trials(track, now_s)
            track.miss()
            if waiting:
                continue
            sighting = track.sight(picture, now_s, self._cutter, hints.get(index), searching)
            if sighting and sighting.own:
                claims.append((track, sighting))
            elif sighting and track.started:
                strays.append(sighting.patch)
                self._meter.reject("misaligned")
        granted = self._grant(claims)
        for track, (patch, alignment, _, agrees) in granted:
            track.follow(patch, alignment, now_s)
            others = (seen.patch.warp for other, seen in granted if other.started and other is not track)
            if any(_may_cover(other, patch.warp) for other in others):
                self._meter.reject("overlapping")  # some of its pixels may be the other face's
            elif patch.presence >= STITCHED:
                track.stitch(patch, alignment.warp, agrees=agrees)
        return strays

    def _vacant_of_trials(self, lost: Track, now_s: float) -> bool:
        """Whether no track is on trial in a lost one's place. If one is, its trial will tell whose face that is."""
        here = lost.motion.at(now_s)
        return not any(
            one.state is State.ON_TRIAL and distance(one.motion.at(now_s), here) < SAME_PLACE for one in self
        )

    def _grant(self, claims: list[tuple[Track, Sighting]]) -> list[tuple[Track, Sighting]]:
        """A face that two tracks claim goes to the canvas that it agrees with best, an announced one for choice."""
        granted: list[tuple[Track, Sighting]] = []
        for track, sighting in sorted(
            claims, key=lambda claim: -claim[1].alignment.agreement - SENIORITY * claim[0].started
        ):
            if all(distance(sighting.patch.warp, other.patch.warp) > SAME_PLACE for _, other in granted):
                granted.append((track, sighting))
            elif not track.started:
                self._tracks.remove(track)
        return granted

    def _admit(self, found: list[Detection], picture: Image, now: Moment) -> None:
        """Put each face that no track has on trial."""
        tried = 0
        for detection in found:
            if tried == MAX_BIRTHS or not self._vacant(detection.warp, now):
                continue
            sure, first = detection.network == "detector", (detection.warp, crop(picture, detection.warp))
            doubtful = sum(not track.started and not track.score for track in self._tracks)
            if not sure and (doubtful >= MAX_DOUBTFUL or self._decoys.explain(*first, now.pts)):
                continue
            tried += 1
            patch = self._cutter.cut(picture, detection.warp, min_presence=FAINT if sure else EVEN, plain=sure)
            if not patch:
                self._decoys.add(*first, now.pts)
            elif self._vacant(patch.warp, now):
                self._tracks.append(Track(patch, now.pts, self._rate, detection.score * sure, first))

    def _put_on_trial(self, patch: Patch, now: Moment) -> None:
        """Begin a track with a face that turned up in another's place."""
        if patch.presence >= PLAIN and self._vacant(patch.warp, now):
            self._tracks.append(Track(patch, now.pts, self._rate, 0.0, (patch.warp, patch.face)))

    def _vacant(self, warp: Warp, now: Moment) -> bool:
        """Whether a new track may begin at `warp`."""
        present = (track for track in self._tracks if track.state is not State.LOST)
        if any(distance(warp, track.motion.at(now.pts)) < SAME_PLACE for track in present):
            return False
        if not allows(self._zones, apply(warp, CENTRE), now.shape):
            return False
        small = FACE_WIDTH * scale_of(warp) < MIN_TRACKED_WIDTH
        if small or len(self._tracks) >= MAX_TRACKS:
            self._meter.reject("too_small" if small else "too_many")
            return False
        return True

    def _consider(self, track: Track, now: Moment) -> None:
        """Take a look at a track that was just seen, if it has gained enough since the last."""
        if not track.unlooked or not (track.ripe or track.verdict.looks):
            return
        if not track.started:
            if track.frames <= EARLY_FRAMES or track.unlooked >= FEW_FRAMES:
                self._try(track, now)
        elif track.judgeable and track.verdict.wants_look(now.pts, track.promise):
            match = self._judge.match(self._look(track))
            if match and self._judge.shows_another(track, match):
                self._end(track, now)
                self._put_on_trial(track.patch, now)
            elif match and (former := self._lost_namesake(track, match)):
                self._tracks.remove(track)
                self._announce.ended(track, now, interrupted=False)
                former.take_over(track)
            else:
                self._weigh(track, match, now)

    def _lost_namesake(self, track: Track, match: Match) -> Track | None:
        """The lost track nearby that has the name which `track` is about to get. One person keeps one named track."""
        if track.verdict.named or match.false_match > self._rate:
            return None
        lost = (one for one in self if one.state is State.LOST and distance(one.patch.warp, track.patch.warp) < NEARBY)
        return next((one for one in lost if one.verdict.named and one.verdict.named.person_id == match.person_id), None)

    def _try(self, track: Track, now: Moment) -> None:
        """Announce a track on trial, join it to a lost one, or leave it on trial."""
        proved, match = self._judge.try_track(track, self._look(track))
        if not proved:
            return
        lost = [(self._judge.alike(one, track, match, now.pts), one) for one in self if _may_go_on(one, track)]
        alike, former = max(lost, key=lambda pair: pair[0], default=(0.0, track))
        if alike >= SAME:
            self._tracks.remove(track)
            former.take_over(track)
            if match and match.false_match <= CLEAR_MATCH * self._rate and not former.verdict.named:
                self._weigh(former, match, now)
        elif alike <= OTHER or now.pts - track.born_s >= HOLD_S / 2:  # until then, a better look may tell
            track.start()
            self._announce.started(track, now)
            if track.width < MIN_WIDTH:
                self._meter.reject("too_small")
            self._weigh(track, match, now)

    def _expire(self, now: Moment) -> None:
        """Drop the tracks that failed their trial, and end those that have been lost for too long."""
        for track in self:
            unseen_s = now.pts - track.motion.seen_s
            if not track.started:
                faint = track.frames > FEW_FRAMES and track.presence < POSSIBLE
                if faint or (track.missed and unseen_s > BRIEF_HOLD_S) or now.pts - track.born_s > TRIAL_S:
                    self._decoys.add(*track.first, now.pts)
                    self._tracks.remove(track)
            elif track.missed and unseen_s > self._hold_s(track, now):
                self._end(track, now)

    def _hold_s(self, lost: Track, now: Moment) -> float:
        if not within(here := lost.motion.at(now.pts), now.shape):
            return BRIEF_HOLD_S
        nearer = (one for one in self._tracks if one.started and one.motion.seen_s > lost.motion.seen_s)
        if lost.verdict.named and any(_may_hide(one.patch.warp, here) for one in nearer):
            lost.hidden = True
        return HIDDEN_HOLD_S if lost.hidden else HOLD_S

    def _end(self, track: Track, now: Moment, *, interrupted: bool = False) -> None:
        self._tracks.remove(track)
        if not track.started:
            return
        if not interrupted:
            if not track.verdict.settled and track.unlooked > 1 and track.judgeable:
                self._weigh(track, self._judge.match(self._look(track)), now)
            self._announce.changed(track, now, track.verdict.close())
        self._announce.ended(track, now, interrupted=interrupted)

    def _look(self, track: Track) -> Look:
        with self._meter.timing("recover"):
            return track.look(self._prior, self._cutter.stages)

    def _weigh(self, track: Track, match: Match | None, now: Moment) -> None:
        if match:
            weighing = Weighing(match, now.pts, track.promise)
            self._announce.changed(track, now, track.verdict.weigh(*weighing))
            if self._witness:
                self._witness(track.id, weighing)


def _may_cover(one: Warp, other: Warp) -> bool:
    return distance(one, other) < OVERLAPPING and scale_of(one) > BEHIND * scale_of(other)


def _may_hide(one: Warp, other: Warp) -> bool:
    return distance(one, other) < CLOSE and BEHIND * scale_of(one) > scale_of(other)


def _may_go_on(earlier: Track, new: Track) -> bool:
    """Whether `new` may be the face of an announced track: one that is lost, or that sat out this frame on its spot."""
    if earlier.state is State.FOLLOWED and earlier.motion.seen_s < new.motion.seen_s:
        return distance(earlier.motion.at(new.motion.seen_s), new.patch.warp) < SAME_PLACE
    return earlier.state is State.LOST
