"""How far the wall clock can be believed. No I/O, and no clock of its own.

Between two steps, the wall clock keeps one offset from the time that the daemon has been running. Any offset of the
last hour of running may be the true one, so nothing counts as old until it is old by all of them.
"""

from typing import NamedTuple

import msgspec

PROBATION_S = 3900.0
"""A little over an hour."""
STEP_S = 60.0
"""A smaller change is followed at once."""
MAX_STRETCHES = 16


class Stretch(msgspec.Struct, array_like=True):
    """A run of time without a step. `began_s` and `ended_s` are running times."""

    began_s: float
    ended_s: float
    offset_s: float


class Step(NamedTuple):
    size_s: float
    undoes: tuple[float, float] | None
    """If it takes back a large earlier step: the first and the last of the wrong times that were told meanwhile."""


class WallClock(msgspec.Struct):
    stretches: list[Stretch] = msgspec.field(default_factory=list)

    def read(self, wall: float, elapsed_s: float) -> Step | None:
        """Take a reading, `elapsed_s` of running after the last. The time that a daemon was down looks like a step."""
        if not self.stretches:
            self.stretches = [Stretch(0.0, 0.0, wall)]
            return None
        *earlier, last = self.stretches
        last.ended_s = now_s = last.ended_s + elapsed_s
        earlier = [one for one in earlier if now_s - one.ended_s < PROBATION_S]
        size_s, self.stretches = wall - now_s - last.offset_s, [*earlier, last]
        if abs(size_s) < STEP_S:
            last.offset_s += size_s
            return None
        self.stretches.append(Stretch(now_s, now_s, wall - now_s))
        if len(self.stretches) > MAX_STRETCHES:  # only the lowest and the highest offsets count
            self.stretches.remove(sorted(earlier[:-1], key=lambda one: one.offset_s)[len(earlier) // 2])
        before_s = last.offset_s - earlier[-1].offset_s if earlier else 0.0
        undone = abs(size_s) > PROBATION_S and abs(before_s + size_s) < abs(before_s) / 2
        told = last.offset_s + last.began_s - STEP_S, last.offset_s + now_s + STEP_S
        return Step(size_s, told if undone else None)

    @property
    def earliest(self) -> float:
        """The earliest that it may be now, as a Unix time."""
        return self.stretches[-1].ended_s + min(one.offset_s for one in self.stretches)

    @property
    def latest(self) -> float:
        return self.stretches[-1].ended_s + max(one.offset_s for one in self.stretches)
