"""The API for what is happening now: the daemon, its cameras and their tracks."""

import asyncio
import base64
from typing import Annotated

import cv2
import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field

from faceocc_stream.console.context import Shared
from faceocc_stream.console.guard import MAX_UPLOAD_BYTES
from faceocc_stream.events import Outcome
from faceocc_stream.faces import Box, Image
from faceocc_stream.net.tokens import Role
from faceocc_stream.service.protocol.status import CameraSummary, Scene
from faceocc_stream.tools.render import show_visible
from faceocc_stream.tracking.views import TrackView

router = APIRouter(tags=["live"])


class Status(BaseModel):
    role: Role = Field(description="What the token allows.")
    problems: list[str] = Field(description="Faults of the daemon itself, in plain words.")
    cameras: list[CameraSummary]
    max_upload_bytes: int


class Pictures(BaseModel):
    """Each is a `data:` URL of 112 by 112 pixels."""

    patch: str
    mask: str
    canvas: str
    recovery: str


class Track(BaseModel):
    track: str
    box: Box = Field(description="x, y, width and height in the frame's pixels.")
    outcome: Outcome = Field(description="What `track.ended` would say now.")
    person: str | None
    reason: str
    coverage: float
    frames: int
    pictures: Pictures | None


class LiveScene(BaseModel):
    size: tuple[int, int]
    frame: str | None = Field(description="A `data:` URL, at most 960 pixels wide.")
    occluders: str | None = Field(description="A `data:` URL, transparent except for learned fixed occluders.")
    tracks: list[Track]


@router.get("/status")
async def status(request: Request, context: Shared) -> Status:
    """The daemon's faults, and each camera's state with its cause."""
    daemon = context.daemon
    return Status(
        role=request.state.role, problems=daemon.problems(), cameras=daemon.cameras(), max_upload_bytes=MAX_UPLOAD_BYTES
    )


@router.get("/scene")
async def scene(
    context: Shared,
    camera: str,
    frame: Annotated[bool, Query(description="Include the frame and the learned occluders.")] = False,
    faces: Annotated[bool, Query(description="Include each track's pictures.")] = False,
) -> LiveScene:
    """What one camera sees at this moment. Nothing is drawn or encoded except in answer to this."""
    seen = await context.daemon.scene(camera, picture=frame)
    if seen is None:
        raise HTTPException(404, "no picture from that camera")
    for track in seen.tracks:
        context.recent.keep(track)
    return await asyncio.to_thread(_live_scene, seen, faces)


def _live_scene(seen: Scene, faces: bool) -> LiveScene:
    occluders = None
    if seen.jpeg and seen.occluders is not None and seen.occluders.any():
        occluders = _encoded(seen.occluders[..., None] * np.array((255, 90, 200, 110), np.uint8), "png")
    frame = _url(seen.jpeg, "jpeg") if seen.jpeg else None
    return LiveScene(
        size=seen.size, frame=frame, occluders=occluders, tracks=[_track(one, faces) for one in seen.tracks]
    )


def _track(view: TrackView, faces: bool) -> Track:
    pictures = None
    if faces:
        pictures = Pictures(
            patch=_encoded(view.patch),
            mask=_encoded(show_visible(np.full_like(view.patch, 255), view.patch_visible), "png"),
            canvas=_encoded(show_visible(view.canvas, view.canvas_visible)),
            recovery=_encoded(view.recovered),
        )
    return Track.model_validate({**vars(view), "pictures": pictures})


def _encoded(image: Image, kind: str = "jpeg") -> str:
    return _url(cv2.imencode(f".{kind}", image)[1].tobytes(), kind)


def _url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
