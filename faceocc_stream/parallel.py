"""Spreads independent pieces of work over the cores, and gives the results in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import Synchronized
from typing import Any, TypeAlias, TypeVar

from faceocc_stream.errors import FaceoccError

Item = TypeVar("Item")
Result = TypeVar("Result")
Advance: TypeAlias = Callable[[float], object]
"""Reports that this much more is done, where one item counts 1."""

_do: Callable[[Any], Any]


def cores() -> int:
    """How many cores this process may use, given its affinity and any container's quota."""
    import joblib

    return int(joblib.cpu_count())


def spread(
    work: Callable[[Item, Advance], Result], items: Sequence[Item], jobs: int, advance: Advance
) -> Generator[Result, None, None]:
    """`work(item, advance)` for each item, in `jobs` processes, or in this one if that is 1.

    `work` is pickled once for each process, so it can load its networks at the first call and keep them.
    """
    if jobs <= 1:
        yield from (work(item, advance) for item in items)
        return
    context = multiprocessing.get_context("spawn")  # a fork would inherit the locks of the networks' threads
    done, reported = context.Value("d"), 0.0
    lifeline, held = context.Pipe(duplex=False)
    pending: deque[Future[Result]] = deque()
    # `held` closes first, so that an error or an interrupt does not wait for the items in hand.
    with ProcessPoolExecutor(jobs, context, _start, (work, done, lifeline)) as pool, lifeline, held:
        try:
            for index in range(len(items)):
                ahead = items[index + len(pending) : index + 8 * jobs]
                pending.extend(pool.submit(_call, item) for item in ahead)
                while True:
                    finished = wait([pending[0]], timeout=0.2).done
                    advance((now := done.value) - reported)
                    reported = now
                    if finished:
                        break
                yield pending.popleft().result()
        except BrokenProcessPool:
            raise FaceoccError("a worker process died, perhaps for lack of memory: try fewer with --jobs") from None
        pool.shutdown()


def _start(work: Callable[[Any, Advance], Any], done: "Synchronized[float]", lifeline: Connection) -> None:
    def advance(amount: float) -> None:
        with done.get_lock():
            done.value += amount

    def end_with_parent() -> None:
        lifeline.poll(None)
        os._exit(1)

    global _do
    _do = lambda item: work(item, advance)  # noqa: E731
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=end_with_parent, daemon=True).start()


def _call(item: Any) -> Any:
    return _do(item)
