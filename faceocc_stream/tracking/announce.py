"""Turns a track's changes into events."""

from typing import NamedTuple, TypedDict

from faceocc_stream.events import (
    IdentityRecognized,
    IdentityRetracted,
    IdentityUnknown,
    TrackEnded,
    TrackEvent,
    TrackStarted,
)
from faceocc_stream.faces import Box
from faceocc_stream.identify.verdict import Change
from faceocc_stream.tracking.track import Track


class _Place(TypedDict):
    camera: str
    pts: float
    track: str
    box: Box


class _Evidence(TypedDict):
    score: float
    visible: float
    coverage: float
    frames: int


class Moment(NamedTuple):
    """The frame that an event is about."""

    pts: float
    shape: tuple[int, ...]


class Announcer:
    """Gathers one camera's events."""

    def __init__(self, camera: str) -> None:
        self._camera, self._events = camera, list[TrackEvent]()

    def take(self) -> list[TrackEvent]:
        events, self._events = self._events, []
        return events

    def started(self, track: Track, moment: Moment) -> None:
        self._events.append(TrackStarted(**self._place(track, moment)))

    def changed(self, track: Track, moment: Moment, changes: list[Change]) -> None:
        for change in changes:
            place, match = self._place(track, moment), change.match
            shares = {"visible": round(track.patch.share, 2), "coverage": round(track.coverage, 2)}
            evidence = _Evidence(
                score=round(match.score, 3), visible=shares["visible"], coverage=shares["coverage"], frames=track.frames
            )
            if change.kind == "recognized":
                self._events.append(
                    IdentityRecognized(**place, **evidence, person=match.person, person_id=match.person_id)
                )
            elif change.kind == "unknown":
                self._events.append(IdentityUnknown(**place, **evidence))
            else:
                self._events.append(IdentityRetracted(**place, person=match.person, person_id=match.person_id))

    def ended(self, track: Track, moment: Moment, *, interrupted: bool) -> None:
        named, outcome = track.verdict.named, "interrupted" if interrupted else track.verdict.outcome
        person, person_id = (named.person, named.person_id) if named else (None, None)
        self._events.append(
            TrackEnded(**self._place(track, moment), outcome=outcome, person=person, person_id=person_id)
        )

    def _place(self, track: Track, moment: Moment) -> _Place:
        (x, y, width, height), (rows, columns) = track.box, moment.shape
        left, top = min(max(x, 0), columns - 1), min(max(y, 0), rows - 1)
        box = left, top, max(1, min(x + width, columns) - left), max(1, min(y + height, rows) - top)
        return _Place(camera=self._camera, pts=round(moment.pts, 3), track=track.id, box=box)
