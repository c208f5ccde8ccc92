"""Real mishaps for a real process: a clock that jumps, a disk that fills, another account, and the last release."""

import os
import subprocess
import sys
import tarfile
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import pytest

from harness.needs import ROOT, lacking

YEAR_S = 365 * 86400
LAST_RELEASE = "967e769"
_LISTEN = """
import os, sys, zmq
os.setgroups([]), os.setgid(int(sys.argv[2])), os.setuid(int(sys.argv[2]))
socket = zmq.Context().socket(zmq.SUB)
socket.ipv6 = "[" in sys.argv[1]
socket.connect(sys.argv[1])
socket.subscribe(b"")
print(socket.recv().decode() if socket.poll(1000 * float(sys.argv[3])) else "")
"""


class WrongClock:
    """The wall clock of any process that is started with `env`, by libfaketime."""

    def __init__(self, folder):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        self._path = Path(folder, "clock")
        # libfaketime 0.9.10 breaks the absolute sleeps that Python uses.
        patch = "import select, time; time.sleep = lambda seconds: select.select([], [], [], seconds)"
        Path(folder, "sitecustomize.py").write_text(patch)
        self.env = {
            "PYTHONPATH": str(folder),
            "LD_PRELOAD": str(library or lacking("libfaketime is missing: apt install libfaketime")),
            "FAKETIME_TIMESTAMP_FILE": str(self._path),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }
        self.set(0)

    def set(self, ahead_s):
        self._path.with_suffix(".new").write_text(f"{ahead_s:+}")
        self._path.with_suffix(".new").replace(self._path)


@contextmanager
def small_disk(path, megabytes):
    path.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "small", path]).returncode:
        pytest.skip("mounting a small disk takes root")
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(4096))


def heard_by(user, endpoint, seconds):
    """The first topic that a plain pyzmq subscriber of this user id receives, or ""."""
    if os.geteuid():
        pytest.skip("becoming another user takes root")
    command = [sys.executable, "-c", _LISTEN, endpoint, str(user), str(seconds)]
    return subprocess.check_output(command, text=True).strip()


def last_release(folder):
    """Unpack the last release's package, and return the environment in which Python imports that one."""
    archive = subprocess.run(["git", "archive", LAST_RELEASE, "faceocc_stream"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("the last release is not in this checkout's history")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return {**os.environ, "PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}
