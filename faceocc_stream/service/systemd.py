"""systemd's readiness and watchdog protocol, sd_notify(3)."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.setblocking(False)
            channel.sendto(state.encode(), f"\0{path[1:]}" if path.startswith("@") else path)
