"""Reads the database as a file of bytes, beside SQLite.

Closing any descriptor of a file drops the locks that this process's connections hold on it. So none is ever closed.
"""

import os
from pathlib import Path
from typing import NamedTuple

_CHUNK = 4 << 20
_descriptors: dict[tuple[int, int], int] = {}


class Header(NamedTuple):
    inode: int
    logged: bool
    """Whether it uses a write-ahead log. A live database does, and a backup does not."""
    changes: int
    """SQLite's change counter, which never falls."""


def header(path: Path) -> Header:
    descriptor = _descriptor(path)
    start = os.pread(descriptor, 28, 0)
    return Header(os.fstat(descriptor).st_ino, start[18:20] == b"\2\2", int.from_bytes(start[24:28]))


def count(path: Path, wanted: bytes) -> int:
    """How often these bytes are in the file."""
    descriptor = _descriptor(path)
    starts = range(0, os.fstat(descriptor).st_size, _CHUNK)
    return sum(os.pread(descriptor, _CHUNK + len(wanted) - 1, start).count(wanted) for start in starts)


def _descriptor(path: Path) -> int:
    key = (status := path.stat()).st_dev, status.st_ino
    if key not in _descriptors:
        _descriptors[key] = os.open(path, os.O_RDONLY)
    return _descriptors[key]
