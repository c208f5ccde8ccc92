"""Counts a pipeline's work."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from faceocc_stream.views import Stats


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
