"""systemd's readiness and watchdog protocol, sd_notify(3)."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def notify(state: str) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.setblocking(False)
            channel.sendto(state.encode(), f"\0{path[1:]}" if path.startswith("@") else path)


@contextmanager
def taking_time(every_s: float = 5.0) -> Iterator[None]:
    """Keep the start from timing out meanwhile, as during a slow download."""
    done = threading.Event()

    def extend() -> None:
        while not done.wait(every_s):
            notify("EXTEND_TIMEOUT_USEC=120000000")

    threading.Thread(target=extend, daemon=True).start()
    try:
        yield
    finally:
        done.set()
