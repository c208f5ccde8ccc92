"""The API for the journal: events as JSON or CSV, and their snapshots."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime, BaseModel, Field

from faceocc_stream.console.context import Database, Shared
from faceocc_stream.events import Event
from faceocc_stream.store import journal, snapshots
from faceocc_stream.store.database import opened
from faceocc_stream.store.gallery import Gallery

COLUMNS = (
    "time", "type", "camera", "person", "person_id", "outcome", "state", "reason", "repeat", "score", "visible",
    "coverage", "frames", "track", "pts", "epoch", "seq",
)  # fmt: skip
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
"""Where a cell could start with a formula. Spreadsheets in many countries also split lines at semicolons."""

router = APIRouter(tags=["events"])
Place = Annotated[int | None, Query(ge=0, lt=2**63)]


class Entry(BaseModel):
    place: int = Field(description="Where it is in the journal. `before` and `after` take these, for paging.")
    snapshot: bool = Field(description="Whether its track has one.")
    event: Event


def _filters(
    database: Database,
    person: Annotated[str | None, Query(description="A name or a `person_id`.")] = None,
    camera: str | None = None,
    types: Annotated[list[str] | None, Query(alias="type", description="Repeat it for several.")] = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> dict[str, Any]:
    person_id = Gallery(database).find(person).person_id if person else None
    return {"person_id": person_id, "camera": camera, "types": types or (), "since": since, "until": until}


Filters = Annotated[dict[str, Any], Depends(_filters)]


@router.get("/events", response_model_exclude_none=True)
def events(
    database: Database,
    filters: Filters,
    before: Place = None,
    after: Place = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Entry]:
    """Stored events, newest first."""
    found = journal.search(database, **filters, before=before, after=after, limit=limit)
    tracks = [getattr(event, "track", "") for _, event in found]
    pictured = snapshots.among(database, tracks)
    return [
        Entry(place=place, snapshot=track in pictured, event=event)
        for (place, event), track in zip(found, tracks, strict=True)
    ]


@router.get("/events.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def export(context: Shared, filters: Filters) -> StreamingResponse:
    """Every matching event, newest first. Text that a spreadsheet would run as a formula gets an apostrophe."""
    disposition = {"Content-Disposition": 'attachment; filename="events.csv"'}
    return StreamingResponse(_pages(context.daemon.config.data, filters), media_type="text/csv", headers=disposition)


@router.get("/snapshots/{track}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def snapshot(database: Database, track: str) -> Response:
    """A track's patch, canvas and recovery, if `console.snapshot_days` is set and it has not expired."""
    if (jpeg := snapshots.picture(database, track)) is None:
        raise HTTPException(404, "that track has no snapshot")
    return Response(jpeg, media_type="image/jpeg")


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    safe = ([_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text).writerows(safe)
    return text.getvalue()


def _pages(data: Path, filters: dict[str, Any]) -> Iterator[str]:
    yield "\ufeff" + csv_lines([COLUMNS])  # without the mark, Excel does not read UTF-8
    before = None
    while True:
        with opened(data) as connection:  # a slow download must not hold the database
            found = journal.search(connection, **filters, before=before, limit=1000)
        if not found:
            return
        yield csv_lines(map(event.model_dump(mode="json").get, COLUMNS) for _, event in found)
        before = found[-1][0]
