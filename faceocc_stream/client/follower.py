"""The replay protocol as a subscriber sees it: what to deliver, and what to ask for. No I/O, and no clock."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from faceocc_stream.events import EVENTS, Event, Heartbeat, Position

PATIENCE_S = 3.0


@dataclass(frozen=True)
class Gap:
    """Events that are lost to this subscriber."""

    missed: int | None
    """How many, or None if that cannot be known."""
    reason: str

    def __str__(self) -> str:
        count = "some events may have been" if self.missed is None else f"{self.missed} events were"
        return f"{count} missed: {self.reason}"


class Follower:
    """A live event is delivered only if it is the very next one. Anything else is fetched from the journal."""

    def __init__(self, after: Position | None, now_s: float) -> None:
        self.ready: deque[Event | Gap] = deque()
        self._position = after
        self._began_s = now_s
        self.behind = True
        self._heard: deque[tuple[int, Event]] = deque(maxlen=1000)
        """Live messages that came while behind, each with the number of the last request before it."""
        self._asked = self._settled = 0
        self._answer_due_s = now_s

    def hear(self, event: Event) -> None:
        """Take a message from the PUB socket."""
        missed = self._missed_before(event)
        if missed == 0 and not self.behind:
            self._deliver(event)
        elif missed is None or missed > 0 or self.behind or isinstance(event, Heartbeat):
            self.behind = True
            self._heard.append((self._asked, event))

    def request(self, now_s: float) -> tuple[int, dict[str, Any]] | None:
        """The numbered request to send now, if any."""
        if not self.behind or self.ready or now_s < self._answer_due_s:
            return None
        self._asked += 1
        self._answer_due_s = now_s + PATIENCE_S
        return self._asked, self._position._asdict() if self._position else {"last_s": now_s - self._began_s}

    def awaits(self, number: int) -> bool:
        """Whether the answer to that request is still wanted. A late one is, until another has come."""
        return number > self._settled

    def settle(self) -> None:
        """Wait for none of the requests so far."""
        self._settled, self._answer_due_s = self._asked, self._began_s

    def answered(self, number: int, page: dict[str, Any]) -> None:
        self.settle()
        if page["missed"] is None:
            self.ready.append(Gap(None, "the daemon's journal lacks events that were published"))
        elif page["missed"]:
            self.ready.append(Gap(page["missed"], "the journal no longer holds them"))
        self.ready.extend(map(EVENTS.validate_python, page["events"]))
        self._position = Position(page["epoch"], page["seq"])
        if not page["events"]:
            for asked, event in self._caught_up():
                if asked >= number:  # the answer covers those heard before it was asked for
                    self.hear(event)

    def denied(self) -> None:
        """Without replay, go on with the live events, and own up to what is missing."""
        self.settle()
        for _, event in self._caught_up():
            missed = self._missed_before(event) if self._position else 0
            if missed is None or missed > 0:
                self.ready.append(Gap(missed, "replay needs the daemon's read token"))
            if missed is None or missed >= 0:
                self._deliver(event)

    def _caught_up(self) -> list[tuple[int, Event]]:
        heard, self.behind = list(self._heard), False
        self._heard.clear()
        return heard

    def _missed_before(self, event: Event) -> int | None:
        """Negative for an event that is already past. None for another epoch's."""
        if not self._position or event.epoch != self._position.epoch:
            return None
        return event.seq - self._position.seq - (not isinstance(event, Heartbeat))

    def _deliver(self, event: Event) -> None:
        self._position = Position(event.epoch, event.seq)
        if not isinstance(event, Heartbeat):
            self.ready.append(event)
