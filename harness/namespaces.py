"""Network namespaces with no route out. Making one takes root."""

import ctypes
import os
import subprocess
import sys
from contextlib import contextmanager

from harness.needs import need

CLONE_NEWNET = 0x40000000


def possible():
    return sys.platform == "linux" and os.geteuid() == 0 and not subprocess.run(["unshare", "--net", "true"]).returncode


def ip(command):
    subprocess.run([need("ip", "apt install iproute2"), *command.split()], check=True)


@contextmanager
def private_network():
    """Move this thread, and so whatever it starts or connects to meanwhile, to a network that has only loopback."""
    libc = ctypes.CDLL(None, use_errno=True)
    home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    try:
        if libc.unshare(CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        ip("link set lo up")
        yield
    finally:
        libc.setns(home, CLONE_NEWNET)
        os.close(home)
