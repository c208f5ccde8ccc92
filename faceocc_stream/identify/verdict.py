"""The verdict on one track: when to look again, and what the matches so far amount to."""

from dataclasses import dataclass
from typing import Literal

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
PATIENCE_S = 1.5
"""A track is not called unknown sooner than this, unless it ends."""


@dataclass(frozen=True)
class Change:
    kind: Literal["recognized", "unknown", "retracted"]
    match: Match


class Verdict:
    def __init__(self, false_match_rate: float) -> None:
        self._rate = false_match_rate
        self.named: Match | None = None
        self.last: Match | None = None
        self.looks = 0
        self._first_s = self._last_s = self._best_coverage = 0.0
        self._doubts = 0
        self._told_unknown = False

    @property
    def memory(self) -> Floats:
        return self.last.memory if self.last else np.zeros(0, np.float32)

    @property
    def outcome(self) -> Outcome:
        return "recognized" if self.named else "unknown" if self.last else "not_seen_well"

    @property
    def settled(self) -> bool:
        """Whether more patches are unlikely to change the outcome."""
        hopeless = self._doubts >= (3 if self._best_coverage > 0.93 else 6)
        return self.named is not None or hopeless or self.looks >= 12

    def wants_look(self, now_s: float, coverage: float) -> bool:
        if not self.last:
            return True
        waited = now_s - self._last_s
        if self.named:
            return waited >= min(5.0, 1.5 + (self._last_s - self._first_s) / 2)
        if coverage >= self._best_coverage + 0.08:
            return waited >= 0.1
        return waited >= min(5.0, (0.8 if self.settled else 0.25) + max(0.0, self._last_s - self._first_s - 2) / 3)

    def weigh(self, match: Match, now_s: float, coverage: float) -> list[Change]:
        self._first_s = self._first_s if self.last else now_s
        self.last, self.looks, self._last_s = match, self.looks + 1, now_s
        self._best_coverage = max(self._best_coverage, coverage)
        self._doubts = self._doubts + 1 if match.false_match > DOUBT else 0
        sure, changes = bool(match.person_id) and match.false_match <= self._rate, []
        if self.named and self.named.person_id == match.person_id:
            self.named = match  # the person may have been renamed
        if self.named and (self._doubts >= 2 or (sure and match.person_id != self.named.person_id)):
            changes.append(Change("retracted", self.named))
            self.named = None
        if sure and not self.named:
            self.named = match
            changes.append(Change("recognized", match))
        return changes + (self.close() if self.looks >= 3 and now_s - self._first_s >= PATIENCE_S else [])

    def close(self) -> list[Change]:
        """Call a face that was judged and has no name unknown, once."""
        if self.named or self._told_unknown or not self.last:
            return []
        self._told_unknown = True
        return [Change("unknown", self.last)]
