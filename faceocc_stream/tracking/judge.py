"""Decides whether a new track is a face, whether it is a lost one's, and who it is."""

import numpy as np

from faceocc_stream.errors import RecogniserUnavailable
from faceocc_stream.identify.calibration import kind_of, load_calibration
from faceocc_stream.identify.look import Look, Match, Matcher
from faceocc_stream.identify.memory import likeness
from faceocc_stream.identify.verdict import MIN_WIDTH
from faceocc_stream.ingest.detect import Detector
from faceocc_stream.ingest.search import MIN_SCORE
from faceocc_stream.ingest.stills import face_score
from faceocc_stream.ingest.tracker import distance
from faceocc_stream.occlusion.prior import load_prior
from faceocc_stream.options import Recognition, Stages
from faceocc_stream.tracking.announce import Announcer
from faceocc_stream.tracking.crowd import HOLD_S, NEARBY, Crowd
from faceocc_stream.tracking.meter import Meter
from faceocc_stream.tracking.track import Track

SAME, UNSURE, OTHER = 1.0, 0.5, 0.3
"""How alike two faces are, in units of the calibration's `same_face`."""
SAME_NAME = 1.4
"""How much more alike two faces count for matching the same person."""
BREAK = 0.65
"""In the same units: a clear look less like its track than this shows someone else."""


class Judge:
    def __init__(
        self,
        detector: Detector,
        matcher: Matcher,
        recognition: Recognition,
        stages: Stages,
        announcer: Announcer,
        meter: Meter,
    ) -> None:
        self._detector, self._matcher, self._stages = detector, matcher, stages
        self._announce, self._meter = announcer, meter
        self._rate, self._same_face = recognition.false_match_rate, load_calibration(kind_of(recognition)).same_face
        self.prior = load_prior(recognition.prior)

    def consider(self, track: Track, crowd: Crowd) -> None:
        """Take a look at a track that was just seen, if it has gained enough since the last."""
        if not track.unlooked or not (track.ripe or track.verdict.looks):
            return
        if not track.started:
            if track.frames <= 4 or track.unlooked >= 3:
                self._try(track, crowd)
        elif track.judgeable and track.verdict.wants_look(self._announce.pts, track.coverage):
            match = self._match(self._look(track))
            if match and match.continuity < BREAK * self._same_face and track.patch.share > 0.9:
                track.unlooked = 0
                self.end(track, crowd)
                crowd.put_on_trial(track.patch, self._announce.pts)
            else:
                self._weigh(track, match)

    def end(self, track: Track, crowd: Crowd, *, interrupted: bool = False) -> None:
        crowd.remove(track)
        if not track.started:
            return
        if not interrupted:
            if not track.verdict.settled and track.unlooked > 1 and track.judgeable:
                self._weigh(track, self._match(self._look(track)))
            self._announce.changed(track, track.verdict.close())
        self._announce.ended(track, interrupted=interrupted)

    def _try(self, track: Track, crowd: Crowd) -> None:
        """Announce a track on trial, join it to a lost one, or leave it on trial."""
        look = self._look(track)
        is_face = self._is_face(track, look)
        match = self._match(look) if track.judgeable and (is_face or track.presence > 0.8) else None
        if not is_face and not (match and match.false_match <= self._rate / 10):  # a clear match is proof too
            return
        lost = [(self._alike(other, track, match), other) for other in crowd if other.started and other.lost]
        alike, former = max(lost, key=lambda pair: pair[0], default=(0.0, track))
        if alike >= SAME:
            crowd.remove(track)
            former.take_over(track)
        elif alike <= OTHER or self._announce.pts - track.born_s >= HOLD_S / 2:  # until then, a better look may tell
            track.started = True
            self._announce.started(track)
            if track.width < MIN_WIDTH:
                self._meter.reject("too_small")
            self._weigh(track, match)

    def _is_face(self, track: Track, look: Look) -> bool:
        """Whether the locator is all but certain of a track on trial, or the detector agrees with it."""
        if track.presence > 0.98 or (track.presence > 0.5 and track.score >= MIN_SCORE) or track.score > 0.88:
            return True
        with self._meter.timing("detect"):
            pictures = (track.patch.face, np.ones_like(look.visible)), (look.face, look.visible)
            return track.presence > 0.1 and any(face_score(*one, self._detector) > 0.4 for one in pictures)

    def _alike(self, lost: Track, new: Track, match: Match | None) -> float:
        """How far the position and appearance of a new track agree with a lost one's."""
        apart = min(distance(place, new.patch.warp) for place in (lost.course.at(self._announce.pts), lost.patch.warp))
        if apart > NEARBY:
            return 0.0
        if not lost.verdict.last:
            return SAME * (apart < 1)  # it has no name and no looks to pass on
        if not match:
            return UNSURE
        alike = likeness(lost.verdict.memory, match.memory) / self._same_face
        if lost.verdict.named and match.false_match <= self._rate:
            if match.person_id != lost.verdict.named.person_id:
                return 0.0
            alike *= SAME_NAME
        poor = min(new.patch.share, new.presence) < 0.95
        return max(alike, UNSURE) if poor and apart < 1 else alike

    def _look(self, track: Track) -> Look:
        with self._meter.timing("recover"):
            return track.look(self.prior, self._stages)

    def _match(self, look: Look) -> Match | None:
        with self._meter.timing("identify"):
            try:
                return self._matcher.match(look)
            except RecogniserUnavailable:
                self._meter.reject("no_recogniser")
                return None

    def _weigh(self, track: Track, match: Match | None) -> None:
        if match:
            self._announce.changed(track, track.verdict.weigh(match, self._announce.pts, track.coverage))
