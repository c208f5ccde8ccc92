"""How long to wait before trying again."""

import random


class Backoff:
    """Waits that double from `first_s` up to `longest_s`, and start over after an attempt that lasted `steady_s`."""

    def __init__(self, first_s: float, longest_s: float, steady_s: float) -> None:
        self._first_s = self._next_s = first_s
        self._longest_s = longest_s
        self._steady_s = steady_s

    def wait_s(self, lasted_s: float) -> float:
        wait_s = self._first_s if lasted_s >= self._steady_s else self._next_s
        self._next_s = min(2 * wait_s, self._longest_s)
        return wait_s * random.uniform(0.75, 1)  # cameras that failed together do not return together
