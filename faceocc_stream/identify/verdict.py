"""The verdict on one track: when to look again, and what the matches so far amount to."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from faceocc_stream.events import Outcome
from faceocc_stream.faces import Floats
from faceocc_stream.identify.look import Match

MIN_COVERAGE = 0.3
"""With less of the face than this, nothing is judged."""
MIN_WIDTH = 26
"""Nor with a face narrower than this, in pixels."""
DOUBT = 0.3
"""A match that a stranger reaches this often says nothing for the person."""
NEAR_MISS = 0.05
"""A match that a stranger reaches less often than this may well be the person, and is never called unknown."""
FALSE_ALARM_RATE = 0.03
"""The chance that an enrolled person who is seen well enough to be named is called unknown."""
RISING, NARROW = 1.05, 5
"""A view is getting better if its quality has grown so much. Each such look is a fresh try for a stranger, so a match
that passes by less than the second factor waits to be confirmed."""
BETTER, WORSE = 1.12, 0.8
"""A look is due soon if it promises this much against the best so far, and is not worth taking at this."""
SOON_S, AGAIN_S, LONGEST_S = 0.13, 0.3, 5.0
"""The least time to a better look; to the second of its kind, with ever longer pauses after; and the most."""
NAMED_S = 1.5
"""A named track is first checked after this long."""
PATIENCE_S = 1.5
"""A track is not called unknown sooner than this, unless it ends."""


@dataclass(frozen=True)
class Change:
    kind: Literal["recognized", "unknown", "retracted"]
    match: Match


class Weighing(NamedTuple):
    """The arguments of one `Verdict.weigh`."""

    match: Match
    now_s: float
    promise: float


class Verdict:
    """A look's *promise*, from 0 to 1, is what the camera expects of it before any recogniser has seen it."""

    def __init__(self, false_match_rate: float) -> None:
        self._rate = false_match_rate
        self.named: Match | None = None
        self.last: Match | None = None
        self.looks = 0
        self._first_s = self._last_s = self._best_promise = 0.0
        self._repeats = 0
        """Looks since the last that was better than all before."""
        self._doubts = self._denials = 0
        """Looks in a row that spoke for nobody, and that spoke for a stranger."""
        self._told_unknown = False

    @property
    def memory(self) -> Floats:
        return self.last.memory if self.last else np.zeros(0, np.float32)

    @property
    def stranger(self) -> bool:
        """Whether an enrolled person would have been named by now, and would have scored better."""
        return self._denials > 0 and not self.named

    @property
    def outcome(self) -> Outcome:
        return "recognized" if self.named else "unknown" if self.stranger or self._told_unknown else "not_seen_well"

    @property
    def settled(self) -> bool:
        """Whether more patches like the last are unlikely to change the outcome."""
        return self.named is not None or self._denials >= 3 or self._repeats >= 8

    @property
    def gaining(self) -> bool:
        """Whether the track is undecided, and its looks have lately been getting better."""
        return not self.settled and self._repeats < 3

    def wants_look(self, now_s: float, promise: float) -> bool:
        if not self.last:
            return True
        waited_s = now_s - self._last_s
        if self.named:
            return waited_s >= min(LONGEST_S, NAMED_S + (self._last_s - self._first_s) / 2)
        if promise >= BETTER * self._best_promise or self._names(self.last):
            return waited_s >= SOON_S
        pause_s = AGAIN_S * (1 + self._denials) * max(1, self._repeats / 4) ** 2
        return waited_s >= min(LONGEST_S, pause_s * (1 if promise >= WORSE * self._best_promise else 4))

    def weigh(self, match: Match, now_s: float, promise: float) -> list[Change]:
        sure = self._names(match) and not self._hasty(match)
        self._first_s = self._first_s if self.last else now_s
        self.last, self.looks, self._last_s = match, self.looks + 1, now_s
        self._repeats = 0 if promise >= BETTER * self._best_promise else self._repeats + 1
        self._best_promise = max(self._best_promise, promise)
        self._doubts = self._doubts + 1 if match.false_match > DOUBT else 0
        far_off = match.false_match > max(NEAR_MISS, self._rate)
        denied = far_off and match.false_alarm <= FALSE_ALARM_RATE and match.needed <= self._rate
        self._denials = self._denials + 1 if denied else 0
        changes = []
        if self.named and self.named.person_id == match.person_id:
            self.named = match  # the person may have been renamed
        if self.named and (self._doubts >= 2 or (sure and match.person_id != self.named.person_id)):
            changes.append(Change("retracted", self.named))
            self.named = None
        if sure and not self.named:
            self.named = match
            changes.append(Change("recognized", match))
        patient = self._denials >= 2 and self._repeats and now_s - self._first_s >= PATIENCE_S
        return changes + (self.close() if patient else [])

    def _names(self, match: Match) -> bool:
        return bool(match.person_id) and match.false_match <= self._rate

    def _hasty(self, match: Match) -> bool:
        """Whether a narrow match should wait for the next look, because the view is still getting better."""
        if not self.last or (self._names(self.last) and self.last.person_id == match.person_id):
            return False
        return match.quality > RISING * self.last.quality and NARROW * match.false_match > self._rate

    def close(self) -> list[Change]:
        """Give a name that was waiting for another look, or call a stranger unknown, once."""
        if self.last and not self.named and self._names(self.last):
            self.named = self.last
            return [Change("recognized", self.last)]
        if self._told_unknown or not (self.stranger and self.last):
            return []
        self._told_unknown = True
        return [Change("unknown", self.last)]
