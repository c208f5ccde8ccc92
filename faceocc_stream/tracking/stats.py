"""Counts a pipeline's work."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter


@dataclass
class Stats:
    """Work done since the last `Pipeline.take_stats`."""

    analysed: int = 0
    stage_seconds: dict[str, float] = field(default_factory=dict)
    rejected: Counter[str] = field(default_factory=Counter)
    """Faces and patches left unused, by a short fixed reason such as `too_small`."""


class Meter:
    def __init__(self) -> None:
        self.stats = Stats()

    def take(self) -> Stats:
        stats, self.stats = self.stats, Stats()
        return stats

    def reject(self, reason: str) -> None:
        self.stats.rejected[reason] += 1

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began = perf_counter()
        try:
            yield
        finally:
            self.stats.stage_seconds[stage] = self.stats.stage_seconds.get(stage, 0.0) + perf_counter() - began
