"""The API for the gallery. It calls what the command line calls."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from faceocc_stream.console.context import Database, Shared
from faceocc_stream.console.enroller import Job
from faceocc_stream.enrol.result import Result
from faceocc_stream.store.gallery import Gallery, Person
from faceocc_stream.store.names import clean_name

MIN_COVERAGE = 0.85
"""Below this, too much of a track's face would be invented."""
_FORCE = "Enrol it even if it is poor, or seems to show someone else."
_BINARY = {"schema": {"type": "string", "format": "binary"}}

router = APIRouter(tags=["people"])


class People(BaseModel):
    total: int = Field(description="How many match, on all pages.")
    people: list[Person]


class Name(BaseModel):
    name: str


class TrackName(Name):
    force: bool = Field(False, description=_FORCE)


@router.get("/people")
def list_people(
    database: Database,
    search: Annotated[str, Query(description="Part of a name, in any case.")] = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> People:
    """The enrolled people, by name."""
    wanted = clean_name(search).casefold() if search.strip() else ""
    found = [person for person in Gallery(database).people() if wanted in person.name.casefold()]
    return People(total=len(found), people=found[offset : offset + limit])


@router.patch("/people/{person_id}")
def rename(context: Shared, database: Database, person_id: str, body: Name) -> Person:
    """Change a name. The `person_id` stays."""
    gallery = Gallery(database, "console")
    gallery.rename(person_id, body.name)
    context.daemon.gallery_changed()
    return gallery.person(person_id)


@router.delete("/people/{person_id}", status_code=204)
async def forget(context: Shared, database: Database, person_id: str) -> None:
    """Erase a person for good, as `faceocc forget` does."""
    gallery = Gallery(database, "console")
    try:
        await asyncio.to_thread(lambda: gallery.forget(gallery.person(person_id).person_id))
    finally:  # they may be gone, and only not yet wiped
        context.recent.clear()
        context.daemon.gallery_changed()


@router.delete("/people/{person_id}/photos/{photo_id}", status_code=204)
def remove_photo(context: Shared, database: Database, person_id: str, photo_id: str) -> None:
    """Erase one photo, unless it is the person's last."""
    Gallery(database, "console").remove_photo(person_id, photo_id)
    context.daemon.gallery_changed()


@router.get("/photos/{photo_id}", response_class=Response, responses={200: {"content": {"image/png": _BINARY}}})
def photo(database: Database, photo_id: str) -> Response:
    """An enrolled photo's aligned crop."""
    return Response(Gallery(database).png(photo_id), media_type="image/png")


@router.post("/photos", openapi_extra={"requestBody": {"required": True, "content": {"*/*": _BINARY}}})
async def add_photo(
    request: Request,
    context: Shared,
    name: Annotated[str, Query(description="Whom it shows. A new name enrols a new person.")],
    force: Annotated[bool, Query(description=_FORCE)] = False,
) -> Result:
    """Enrol from one photo or video, sent as the body. A refusal is an answer too, with its reason."""

    async def read() -> bytearray:
        content = bytearray()
        async for chunk in request.stream():
            content += chunk
        return content

    result = await context.enroller.enrol(context.daemon.config, Job(clean_name(name), "upload", force), read)
    context.daemon.gallery_changed()
    return result


@router.post("/tracks/{track}/enrol")
async def add_track(context: Shared, track: str, body: TrackName) -> Result:
    """Enrol from the canvas of a track that `/scene` has shown within the last minute."""
    name, view = clean_name(body.name), context.recent.get(track)
    if view is None:
        raise HTTPException(404, "that track's pictures are no longer in memory")
    if view.coverage < MIN_COVERAGE:
        return Result(name, "track", "refused", reason=f"only {view.coverage:.0%} of the face has been seen")
    job = Job(name, "track", body.force, view.recovered, view.box[2])
    result = await context.enroller.enrol(context.daemon.config, job)
    context.daemon.gallery_changed()
    return result
