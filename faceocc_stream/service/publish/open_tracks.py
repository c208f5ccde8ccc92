"""What must hold of events, whatever a camera's process says or fails to say. No I/O."""

from collections.abc import Callable, Iterable

from faceocc_stream.events import (
    BaseEvent,
    IdentityRecognized,
    IdentityRetracted,
    IdentityUnknown,
    TrackEnded,
    TrackEvent,
    TrackStarted,
)

NameOf = Callable[[str], str | None]
"""A person's present name, or None if they have been forgotten."""


class OpenTracks:
    """Keeps, for each open track, the `track.ended` that it is owed, and lets no forgotten name through."""

    def __init__(self, open_tracks: Iterable[TrackEnded] = ()) -> None:
        self.open = {ending.track: ending for ending in open_tracks}
        self.touched: set[str] = set()
        """Tracks whose entry in `open` has changed since this was last cleared."""
        self._told_unknown: set[str] = set()

    def admit(self, event: BaseEvent, name_of: NameOf) -> BaseEvent | None:
        """The event as it may be published, if at all."""
        if not isinstance(event, TrackEvent):
            return event
        owed = self.open.get(event.track)
        if (owed is None) != isinstance(event, TrackStarted):
            return None
        if isinstance(event, IdentityRecognized) and name_of(event.person_id) is None:
            event = IdentityUnknown(**event.model_dump(exclude={"type", "person", "person_id", "repeat"}))
        named = owed.person_id if owed else None
        match event:
            case IdentityRecognized():
                named = event.person_id
            case IdentityRetracted():
                if named is None:
                    return None
                named = None
            case IdentityUnknown():
                if event.track in self._told_unknown:
                    return None
                self._told_unknown.add(event.track)
            case TrackEnded() if named is None and event.person_id is not None:  # that name was held back
                outcome = "unknown" if event.outcome == "recognized" else event.outcome
                event = event.model_copy(update={"outcome": outcome, "person": None, "person_id": None})
        self.touched.add(event.track)
        if isinstance(event, TrackEnded):
            del self.open[event.track]
            self._told_unknown.discard(event.track)
        else:
            self.open[event.track] = TrackEnded(
                camera=event.camera, pts=event.pts, track=event.track, box=event.box, outcome="interrupted",
                person_id=named,
            )  # fmt: skip
        return with_present_name(event, name_of)

    def endings(self, camera: str | None) -> list[TrackEnded]:
        """What the open tracks of a camera, or of all, are owed."""
        return [ending for ending in self.open.values() if camera in (None, ending.camera)]


def with_present_name(event: BaseEvent, name_of: NameOf) -> BaseEvent:
    if (person_id := getattr(event, "person_id", None)) is None:
        return event
    name = name_of(person_id)
    return event.model_copy(update={"person": name or "", "person_id": person_id if name else ""})
