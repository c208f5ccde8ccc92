"""A worker's end of its connection to the supervisor, and the pulse that it sends there."""

import os
import socket
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import psutil

from faceocc_stream.errors import FaceoccError
from faceocc_stream.service.protocol.messages import (
    ORDERS,
    CameraStatus,
    Failed,
    Message,
    Order,
    Pulse,
    RecogniserStatus,
    Unframer,
    framed,
)
from faceocc_stream.service.protocol.usage import UsageMeter

STUCK_S = 15.0
"""Work on one frame or one look that spins or blocks for this long is a hang."""
LOADING_S = 120.0


class Watch:
    """Tells a thread that hangs, by spinning or by blocking, from one that a busy machine is merely starving."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._cpu_s: tuple[float, float] | None = None  # at the first tick, and at the last
        self._still_s = 0

    def tick(self, cpu_s: float) -> bool:
        """Call it each second with the thread's CPU time. True if the thread has hung."""
        first_s, last_s = self._cpu_s or (cpu_s, cpu_s)
        self._cpu_s = first_s, cpu_s
        self._still_s = self._still_s + 1 if cpu_s == last_s else 0
        return max(self._still_s, cpu_s - first_s) > self._seconds


def _cpu_s(thread: int) -> float:
    return time.clock_gettime(time.pthread_getcpuclockid(thread)) if sys.platform == "linux" else time.monotonic()


class Channel:
    """The process ends, at once, when the supervisor is gone. A worker holds nothing that needs saving."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._unframer = Unframer()
        self._orders: deque[bytes] = deque()
        self._sending = threading.Lock()
        self._watches: dict[int, Watch] = {}

    @property
    def waiting(self) -> bool:
        """Whether an order has already been read off the connection."""
        return bool(self._orders)

    def receive(self) -> Order:
        while not self._orders:
            try:
                chunk = self.connection.recv(1 << 18)
            except OSError:
                chunk = b""
            if not chunk:
                os._exit(0)
            self._orders += self._unframer.feed(chunk)
        return ORDERS.decode(self._orders.popleft())

    def send(self, report: Message) -> None:
        message = framed(report)
        with self._sending:
            try:
                self.connection.sendall(message)
            except OSError:
                os._exit(0)

    def leave(self) -> NoReturn:
        """End the process once the supervisor has read everything, without waiting for a thread stuck in FFmpeg."""
        with self._sending, suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
            self.connection.settimeout(2)
            while self.connection.recv(1 << 18):
                pass
        os._exit(0)

    def run(self, work: Callable[[], object]) -> NoReturn:
        """Do `work`, then end the process, whichever thread this is."""
        try:
            work()
        except FaceoccError as error:
            self.send(Failed(str(error), ""))
        except Exception as error:
            self.send(Failed(f"an internal error ({type(error).__name__})", traceback.format_exc()))
        self.leave()

    def start(self, name: str, work: Callable[[], object]) -> None:
        threading.Thread(target=self.run, args=(work,), name=name, daemon=True).start()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Have the supervisor restart this process if the block hangs for that long."""
        self._watches[threading.get_ident()] = Watch(seconds)
        try:
            yield
        finally:
            del self._watches[threading.get_ident()]

    def beat(self, status: Callable[[], CameraStatus | RecogniserStatus]) -> NoReturn:
        meter = UsageMeter(psutil.Process())
        while True:
            time.sleep(1)
            hung = any(watch.tick(_cpu_s(thread)) for thread, watch in list(self._watches.items()))
            self.send(Pulse(meter.read(), hung, status()))


def give_way() -> None:
    """Let decoding have the CPU before this thread, so that overload thins analysis out and nothing else."""
    if sys.platform == "linux":  # elsewhere a priority belongs to the whole process
        os.nice(4)
