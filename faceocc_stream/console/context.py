"""What the console's routes share."""

import asyncio
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from faceocc_stream.console.enroller import Enroller
from faceocc_stream.service.protocol.status import DaemonStatus
from faceocc_stream.store.database import opened
from faceocc_stream.tracking.views import TrackView

KEPT_S = 60.0
MAX_KEPT = 512


class RecentTracks:
    """The tracks that the console has just shown, so that one can still be enrolled while its name is being typed."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[TrackView, asyncio.TimerHandle]] = {}

    def keep(self, track: TrackView) -> None:
        self._drop(track.track)
        if len(self._kept) == MAX_KEPT:
            self._drop(next(iter(self._kept)))
        self._kept[track.track] = track, asyncio.get_running_loop().call_later(KEPT_S, self._drop, track.track)

    def get(self, track: str) -> TrackView | None:
        return self._kept[track][0] if track in self._kept else None

    def clear(self) -> None:
        for track in list(self._kept):
            self._drop(track)

    def _drop(self, track: str) -> None:
        if track in self._kept:
            self._kept.pop(track)[1].cancel()


@dataclass(frozen=True)
class Context:
    daemon: DaemonStatus
    recent: RecentTracks = field(default_factory=RecentTracks)
    enroller: Enroller = field(default_factory=Enroller)


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]


def _database(context: Shared) -> Iterator[sqlite3.Connection]:
    with opened(context.daemon.config.data) as connection:
        yield connection


Database = Annotated[sqlite3.Connection, Depends(_database)]
"""A connection of the request's own. Routes that use it are not `async`, and so run in a thread."""
