"""Finds loopback ports that nothing listens on."""

import random
import socket
from contextlib import ExitStack, suppress


def free_port(count: int = 1) -> int:
    """The first of `count` free ports in a row, below the range that outgoing connections use."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with ExitStack() as stack, suppress(OSError):
            for offset in range(count):
                stack.enter_context(socket.create_server(("127.0.0.1", port + offset)))
            return port
