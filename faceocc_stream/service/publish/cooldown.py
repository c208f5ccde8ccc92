"""Marks the names that a camera has published lately. No I/O."""

from collections.abc import Callable
from typing import cast

from faceocc_stream.events import BaseEvent, IdentityRecognized, IdentityRetracted, TrackEnded


class Cooldown:
    """Marks a name as a repeat while its person is in view of that camera, and for a while after."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], dict[str, float | None]] = {}
        """For each camera and person: their tracks, each with the time at which it ended, if it has."""

    def mark(self, event: BaseEvent, now: float, cooldown_s: float) -> BaseEvent:
        if not cooldown_s or not getattr(event, "person_id", None):
            return event
        event = cast(IdentityRecognized | IdentityRetracted | TrackEnded, event)
        key = event.camera, event.person_id or ""
        before = self._seen.get(key, {})
        self._seen[key] = tracks = {
            track: end for track, end in before.items() if end is None or now - end < cooldown_s
        }
        if isinstance(event, IdentityRetracted):
            tracks.pop(event.track, None)  # it was not them, so it was no visit
        elif isinstance(event, TrackEnded):
            tracks[event.track] = now
        else:
            event = event.model_copy(update={"repeat": bool(tracks)})
            tracks[event.track] = None
        return event

    def sweep(self, now: float, cooldown_s: Callable[[str], float]) -> None:
        """Forget the visits that can no longer make a repeat."""
        self._seen = {
            key: tracks
            for key, tracks in self._seen.items()
            if (seconds := cooldown_s(key[0])) and any(end is None or now - end < seconds for end in tracks.values())
        }
