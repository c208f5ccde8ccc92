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
from faceocc_stream.service.messages import (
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
from faceocc_stream.service.usage import Meter

STUCK_S = 15.0
"""Work on one frame or one look that takes this long is a hang."""
LOADING_S = 120.0


class Link:
    """The process ends, at once, when the supervisor is gone. A worker holds nothing that needs saving."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._unframer = Unframer()
        self._orders: deque[bytes] = deque()
        self._sending = threading.Lock()
        self._deadlines: dict[int, float] = {}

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
        """Have the supervisor restart this process if the block takes longer."""
        self._deadlines[threading.get_ident()] = time.monotonic() + seconds
        try:
            yield
        finally:
            del self._deadlines[threading.get_ident()]

    def beat(self, status: Callable[[], CameraStatus | RecogniserStatus]) -> NoReturn:
        meter = Meter(psutil.Process())
        while True:
            time.sleep(1)
            hung = any(deadline < time.monotonic() for deadline in list(self._deadlines.values()))
            self.send(Pulse(meter.read(), hung, status()))


def give_way() -> None:
    """Let decoding have the CPU before this thread, so that overload thins analysis out and nothing else."""
    if sys.platform == "linux":  # elsewhere a priority belongs to the whole process
        os.nice(4)
