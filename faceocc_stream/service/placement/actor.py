"""The Ray actor that holds one worker, and passes bytes between it and the supervisor."""

import os
import socket
import threading
import time
from importlib.metadata import version
from typing import NamedTuple

CHUNK_BYTES = 90_000
"""Ray passes anything under 100 kB in the call itself. More would go to its object store, which may spill to disk."""
LEASE_S = 7.0
"""Less than the supervisor waits before it has a worker replaced, so a camera is never watched twice."""


class Greeting(NamedTuple):
    node_id: str
    host_name: str
    cores: int
    release: str
    guarded: bool


def guarded() -> bool:
    """Whether Ray, in this process, has both token authentication and TLS."""
    tls = os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true")
    return tls and os.environ.get("RAY_AUTH_MODE", "").lower() in ("token", "k8s")


class Worker:
    """Takes no arguments, since Ray stores those. The job, with its password, comes through `write`.

    Whenever the worker is done, broken or cut off, the process ends, and Ray starts a blank one.
    """

    def __init__(self) -> None:
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
        from faceocc_stream.service.worker.main import work

        self._work = work
        self._connection: socket.socket | None = None
        self._renewed_s = 0.0

    def open(self) -> Greeting:
        import ray

        if self._connection:  # the supervisor has given up on this life
            os._exit(1)
        self._connection, inner = socket.socketpair()
        self._renewed_s = time.monotonic()
        threading.Thread(target=self._work, args=(inner,), daemon=True).start()
        threading.Thread(target=self._hold_lease, daemon=True).start()
        node_id = ray.get_runtime_context().get_node_id()
        return Greeting(node_id, socket.gethostname(), os.cpu_count() or 1, version("faceocc-stream"), guarded())

    def read(self) -> bytes:
        """Waits for the worker, which speaks every second. Empty if it is gone."""
        self._renewed_s = time.monotonic()
        return self._connection.recv(CHUNK_BYTES) if self._connection else b""

    def write(self, chunk: bytes) -> bool:
        if self._connection:
            self._connection.sendall(chunk)
        return bool(self._connection)

    def _hold_lease(self) -> None:
        while (left_s := self._renewed_s + LEASE_S - time.monotonic()) > 0:
            time.sleep(left_s)
        os._exit(1)
