"""What a process costs."""

import time
from dataclasses import dataclass

import psutil

_MEMORY_EVERY_S = 15.0  # the kernel walks every page to answer


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    """Since the last reading."""
    memory_bytes: int
    """Proportional set size: shared pages are split among those who share them, so the figures add up."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.cpu_s + other.cpu_s, self.memory_bytes + other.memory_bytes)


class UsageMeter:
    def __init__(self, process: psutil.Process) -> None:
        self._process = process
        self._cpu_s = 0.0
        self._memory_bytes = 0
        self._readings = 0
        self._memory_due_s = 0.0

    def read(self) -> Usage:
        try:
            return self._read()
        except psutil.Error:  # it has just ended
            return Usage(0, 0)

    def _read(self) -> Usage:
        self._readings += 1
        if self._readings <= 3 or time.monotonic() >= self._memory_due_s:
            memory = self._process.memory_full_info()
            self._memory_bytes = getattr(memory, "pss", memory.rss)
            self._memory_due_s = time.monotonic() + _MEMORY_EVERY_S
        before, self._cpu_s = self._cpu_s, sum(self._process.cpu_times()[:2])
        return Usage(self._cpu_s - before, self._memory_bytes)
