"""A file that holds back some of the disk, so that forgetting and a clean stop still work when it is full."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from faceocc_stream.store.folder.private import owner_only
from faceocc_stream.store.transactions import no_room

FILE_NAME = "reserve"
SIZE = 16 << 20
"""Enough for all the events that a daemon holds in memory. It never takes more than an eighth of what is free."""
_T = TypeVar("_T")


def keep(data: Path) -> None:
    path = data / FILE_NAME
    with suppress(OSError):
        wanted = min(SIZE, shutil.disk_usage(data).free // 8)
        if wanted > (path.stat().st_size if path.exists() else 0):
            with open(path, "ab", opener=owner_only) as file:
                os.posix_fallocate(file.fileno(), 0, wanted)


def release(data: Path) -> None:
    (data / FILE_NAME).unlink(missing_ok=True)


def with_room(data: Path, work: Callable[[], _T]) -> _T:
    """Do `work`; if the disk is full, once more with the reserve given up."""
    try:
        return work()
    except (OSError, sqlite3.Error) as error:
        if not no_room(error):
            raise
    release(data)
    return work()
