"""Says whether a new track is a face, whether it is a lost one's, and whom it shows. It changes no track."""

from faceocc_stream.detect.detectors import Detector
from faceocc_stream.detect.stills import face_score
from faceocc_stream.errors import RecogniserUnavailable
from faceocc_stream.faces import WHOLE, distance, grey
from faceocc_stream.identify.enhance import POOR
from faceocc_stream.identify.evidence import likeness, quality, sameness
from faceocc_stream.identify.look import Look, Match, Matcher
from faceocc_stream.settings.options import Recognition
from faceocc_stream.tracking.motion_model import NEARBY, SAME_PLACE
from faceocc_stream.tracking.stats import Meter
from faceocc_stream.tracking.track import NEARLY_ALL, ONE_WIDTH, PLAIN, Track

SAME, UNSURE, OTHER = 1.0, 0.5, 0.3
"""How alike two faces are, in units of the calibration's `same_face`."""
BREAK = 0.65
"""In the same units: a clear look less like its track than this shows someone else."""
CERTAIN, LIKELY, EVEN, POSSIBLE = 0.98, 0.8, 0.5, 0.1
"""Presences. A certain face needs no more proof, a likely one a clear match, and a possible one a detection in its
aligned picture. An even one is worth a trial."""
SURE_SCORE, ALIGNED_SCORE = 0.88, 0.4
"""Detector scores that clutter does not reach: in the frame, and in an aligned picture, where it has only one try."""
CLEAR_MATCH = 0.1
"""As a share of the false-match rate. Clutter matches nobody this well."""
UNBROKEN_S = 1.0
"""Within this time, a face on the very spot of a lost one is taken for it unless their looks disagree."""
FLAWLESS = 0.95
"""A look with less of the face than this, or less presence, may be unlike its own track."""


class Judge:
    def __init__(self, detector: Detector, matcher: Matcher, recognition: Recognition, meter: Meter) -> None:
        self._detector, self._matcher, self._meter = detector, matcher, meter
        self._rate = recognition.false_match_rate

    def match(self, look: Look) -> Match | None:
        with self._meter.timing("identify"):
            try:
                return self._matcher.match(look)
            except RecogniserUnavailable:
                self._meter.reject("no_recogniser")
                return None

    def try_track(self, track: Track, look: Look) -> tuple[bool, Match | None]:
        """Whether a track on trial has proved to be a face, and its match if it was worth one."""
        is_face = self._is_face(track, look)
        match = self.match(look) if track.judgeable and (is_face or track.presence > LIKELY) else None
        return is_face or bool(match and match.false_match <= CLEAR_MATCH * self._rate), match

    def shows_another(self, track: Track, match: Match) -> bool:
        return match.continuity < BREAK and track.patch.share > NEARLY_ALL

    def alike(self, lost: Track, new: Track, match: Match | None, now_s: float) -> float:
        """How far the position and appearance of a new track agree with a lost one's."""
        apart = min(distance(place, new.patch.warp) for place in (lost.motion.at(now_s), lost.patch.warp))
        if apart > NEARBY:
            return 0.0
        if not lost.verdict.last:
            return SAME * (apart < ONE_WIDTH)  # it has no name and no looks to pass on
        if not match:
            return UNSURE
        alike = likeness(lost.verdict.memory, match.memory) / match.same_face
        if apart < SAME_PLACE and now_s - lost.motion.seen_s < UNBROKEN_S:
            alike = sameness(lost.verdict.memory, match.memory, match.same_face)
        likeliest = lost.verdict.named is not None and match.person_id == lost.verdict.named.person_id
        if lost.verdict.named and match.false_match <= self._rate:
            return max(alike, SAME) * likeliest
        poor = min(new.patch.share, new.presence) < FLAWLESS or quality(match.memory) < POOR
        return max(alike, UNSURE) if (poor or likeliest) and apart < ONE_WIDTH else alike

    def _is_face(self, track: Track, look: Look) -> bool:
        if track.presence > CERTAIN or (track.presence > PLAIN and track.score) or track.score > SURE_SCORE:
            return True
        with self._meter.timing("detect"):
            pictures = (track.patch.face, WHOLE), (look.face, look.visible)
            scores = (face_score(grey(face), visible, self._detector) for face, visible in pictures)
            return track.presence > POSSIBLE and any(score > ALIGNED_SCORE for score in scores)
