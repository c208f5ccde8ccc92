"""Work in other processes: one item at a time in a `Child`, or many items spread over the cores."""

import fcntl
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, Generic, TypeAlias, TypeVar

from setproctitle import setproctitle

from faceocc_stream.errors import FaceoccError

Item = TypeVar("Item")
Result = TypeVar("Result")
Advance: TypeAlias = Callable[[float], object]
"""Reports that this much more is done, where one item counts 1."""


class ChildDied(FaceoccError):
    pass


class Child(Generic[Item, Result]):
    """A process that does `work(item, advance)` for each call, and never outlives its parent.

    `work` is pickled once, so it can load its networks at the first call and keep them. One thread at a time may call;
    any thread may close.
    """

    def __init__(self, work: Callable[[Item, Advance], Result], title: str) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._unsent: list[object] = [work]
        # A fork would inherit the locks of the networks' threads, and multiprocessing's spawn enters the working
        # folder anew, which another user's private one forbids.
        lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
        with theirs, lifeline:
            ends = theirs.fileno(), lifeline.fileno()
            code = f"import sys; sys.path[:] = {sys.path!a}; from {__name__} import serve; serve(*{(*ends, title)!a})"
            self._process = subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.DEVNULL, pass_fds=ends)

    def __call__(self, item: Item, advance: Advance = lambda amount: None) -> Result:
        """Raises what `work` raised, or `ChildDied`."""
        try:
            while self._unsent:
                self._pipe.send(self._unsent.pop())
            self._pipe.send(item)
            while (answer := self._pipe.recv())[0] == "progress":
                advance(answer[1])
        except (OSError, EOFError):
            status = self._process.wait()
            cause = ", perhaps for lack of memory: try fewer with --jobs" if status == -9 else f" with status {status}"
            raise ChildDied(f"a worker process died{cause}") from None
        if answer[0] == "error":
            raise answer[1]
        result: Result = answer[1]
        return result

    def close(self) -> None:
        """End the process at once. A call that waits for it raises `ChildDied`."""
        self._process.kill()
        self._process.wait()
        self._lifeline.close()


def serve(descriptor: int, lifeline: int, title: str) -> None:
    """A `Child`'s own side."""
    setproctitle(f"faceocc {title}")
    for number in (signal.SIGINT, signal.SIGHUP):  # they reach the whole group, and the parent answers them
        signal.signal(number, signal.SIG_IGN)
    die_with(lifeline)
    pipe = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        work: Callable[[Any, Advance], Any] = pipe.recv()
        while True:
            try:
                pipe.send(("result", work(pipe.recv(), lambda amount: pipe.send(("progress", amount)))))
            except (FaceoccError, OSError) as error:
                pipe.send(("error", error))


def die_with(lifeline: int) -> None:
    """Have the kernel kill this process when its parent's end of this pipe closes, even if it is hung by then."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def cores() -> int:
    """How many cores this process may use, given its affinity and any container's quota."""
    import joblib

    return int(joblib.cpu_count())


def spread(
    work: Callable[[Item, Advance], Result], items: Sequence[Item], jobs: int, advance: Advance
) -> Generator[Result, None, None]:
    """`work(item, advance)` for each item, in order: in `jobs` children, or in this process if that is 1."""
    if jobs <= 1:
        yield from (work(item, advance) for item in items)
        return
    idle, turn = SimpleQueue[Child[Item, Result]](), threading.Lock()

    def advance_in_turn(amount: float) -> None:
        with turn:
            advance(amount)

    def do(item: Item) -> Result:
        child = idle.get()
        try:
            return child(item, advance_in_turn)
        finally:
            idle.put(child)

    # The children close first, so that an error or an interrupt does not wait for the items in hand.
    with ThreadPoolExecutor(jobs) as threads, ExitStack() as children:
        for _ in range(jobs):
            idle.put(children.enter_context(closing(Child(work, "job"))))
        pending: deque[Future[Result]] = deque()
        for index in range(len(items)):
            pending.extend(threads.submit(do, item) for item in items[index + len(pending) : index + 8 * jobs])
            yield pending.popleft().result()
