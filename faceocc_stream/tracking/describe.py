"""Puts a track into pictures and plain words, for the console and rendered video."""

from faceocc_stream.faces import grey, share
from faceocc_stream.identify.enhance import POOR
from faceocc_stream.identify.evidence import quality, sideways
from faceocc_stream.identify.gaps import GAPS
from faceocc_stream.identify.verdict import MIN_WIDTH
from faceocc_stream.occlusion.fill import fill
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.tracking.patches import TURNED
from faceocc_stream.tracking.track import Track
from faceocc_stream.tracking.views import TrackView


def describe(track: Track, prior: FacePrior) -> TrackView:
    (stitched, trust), verdict = track.stitched(), track.verdict
    canvas, visible = grey(stitched), trust > 0.5
    person = verdict.named.person if verdict.named else None
    state = (verdict.outcome, person, _reason(track), track.coverage, track.frames)
    pictures = (grey(track.patch.face), track.patch.visible, canvas * visible, visible, fill(canvas, visible, prior))
    return TrackView(track.id, track.box, *state, *pictures)


def _reason(track: Track) -> str:
    verdict = track.verdict
    if verdict.named:
        return f"matches {verdict.named.person}, with {track.coverage:.0%} of the face seen"
    if not verdict.last:
        if track.width < MIN_WIDTH:
            return f"face {track.width:.0f} pixels wide; {MIN_WIDTH} are needed"
        return f"only {track.coverage:.0%} of the face seen" + (" so far" if track.judgeable else "")
    if not verdict.last.person_id:
        return "nobody is enrolled"
    unseen = [name for name, gap in GAPS.items() if share(gap & track.seen) < share(gap) / 3]
    lack = f"; {unseen[0]} never seen" if unseen else ""
    if verdict.outcome == "unknown":
        return f"like nobody enrolled{lack}"
    if sideways(verdict.memory) > TURNED**2:
        return f"turned too far to tell{lack}"
    return ("too small, dim or blurred to tell" if quality(verdict.memory) < POOR else "not sure enough to tell") + lack
