"""Draws the demonstration's picture: a row for each person, from frame to verdict."""

from pathlib import Path

import cv2
import numpy as np

from faceocc_stream import models
from faceocc_stream.events import IdentityEvent, IdentityRecognized, TrackEvent, TrackStarted
from faceocc_stream.faces import Face, Image, Mask
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.media.decode import read_file
from faceocc_stream.settings.options import Recognition
from faceocc_stream.tools.render import show_visible
from faceocc_stream.tracking.pipeline import Pipeline
from faceocc_stream.tracking.views import TrackView

CELL, GAP, HEAD = 168, 8, 34
COLUMNS = ("frame", "patch", "mask", "canvas", "recovery", "verdict")
INK, PAPER, NAMED = (40, 40, 40), (255, 255, 255), (60, 130, 20)


def draw_picture(path: Path, clip: Path, recognition: Recognition, events: list[TrackEvent]) -> None:
    """The daemon keeps no pictures, so the clip is stitched again here, up to each verdict or unjudged start."""
    nobody = Recogniser(models.load_encoder(recognition))
    pipeline = Pipeline("hall", models.load_detector(recognition), nobody, recognition)
    verdicts = {event.track: event for event in events if isinstance(event, TrackStarted | IdentityEvent)}
    waiting = sorted(verdicts.values(), key=lambda event: event.pts)
    rows = []
    with read_file(clip) as recording:
        for frame in recording:
            pipeline.process(frame)
            if waiting and frame.pts >= waiting[0].pts - 1e-3 and (views := pipeline.views()):
                rows.append(_row(frame.bgr(), views[-1], waiting.pop(0)))
    width = rows[0].shape[1] if rows else CELL * len(COLUMNS)
    head, left = np.full((HEAD, width, 3), PAPER, np.uint8), GAP
    for title in COLUMNS:
        _write(head, title, left, HEAD - 10, INK)
        left += GAP + (CELL * 16 // 9 if title == "frame" else CELL)
    cv2.imencode(".png", np.vstack([head, *rows]))[1].tofile(path)


def _row(frame: Image, view: TrackView, event: TrackEvent) -> Image:
    unnamed = "unknown" if isinstance(event, IdentityEvent) else "not named"
    name, colour = (event.person, NAMED) if isinstance(event, IdentityRecognized) else (unnamed, INK)
    verdict = np.full((CELL, CELL, 3), PAPER, np.uint8)
    _write(verdict, name, 4, 70, colour, 0.8)
    if isinstance(event, IdentityEvent):
        _write(verdict, f"{event.visible:.0%} seen at once", 4, 100, INK, 0.5)
        _write(verdict, f"{event.coverage:.0%} in {event.frames} patches", 4, 122, INK, 0.5)
    cv2.rectangle(frame, view.box, PAPER, 2)
    cells = [
        cv2.resize(frame, (CELL * 16 // 9, CELL), interpolation=cv2.INTER_AREA),
        _cell(view.patch),
        _cell(view.patch, view.patch_visible),
        _cell(view.canvas, view.canvas_visible),
        _cell(view.recovered),
        verdict,
    ]
    return np.hstack([cv2.copyMakeBorder(one, 0, GAP, GAP, 0, cv2.BORDER_CONSTANT, value=PAPER) for one in cells])


def _cell(face: Face, visible: Mask | None = None) -> Image:
    return cv2.resize(show_visible(face, np.ones(face.shape, bool) if visible is None else visible), (CELL, CELL))


def _write(picture: Image, text: str, x: int, y: int, colour: tuple[int, int, int], size: float = 0.65) -> None:
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)
