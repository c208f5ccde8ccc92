"""Draws boxes, names and each growing canvas on video."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import av
import cv2
import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
from av.container import OutputContainer

from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Face, Image, Mask
from faceocc_stream.media.decode import Frame
from faceocc_stream.tracking.views import TrackView

COLOURS = {"recognized": (120, 210, 70), "unknown": (60, 180, 250)}
UNDECIDED = (225, 225, 225)
HIDDEN = (110, 45, 70)
LONGEST_SIDE = (960, 1920)
"""Video is scaled into this range, to leave room for text and to keep encoding quick."""
_TICKS = 90_000
_MARK = "faceocc scan --render"


def show_visible(face: Face, visible: Mask) -> Image:
    """A grey uint8 face as BGR, with its hidden pixels in a flat colour."""
    return np.where(visible[..., None], face[..., None], np.array(HIDDEN, np.uint8))


def draw_tracks(image: Image, views: Sequence[TrackView], scale: tuple[float, float] = (1, 1)) -> None:
    """Draw on a BGR `image`, whose pixels are `scale` times as many as the frame's, across and down."""
    height, width = image.shape[:2]
    for view in views:
        x, y, across, down = (round(length * factor) for length, factor in zip(view.box, scale * 2, strict=True))
        colour = COLOURS.get(view.outcome, UNDECIDED)
        cv2.rectangle(image, (x, y, across, down), colour, 2)

        side = min(max(down, 56), 168, height, width)
        left = x + across + 4 if x + across + 4 + side <= width else x - 4 - side
        left, top = min(max(left, 0), width - side), min(max(y, 0), height - side)
        canvas = show_visible(view.canvas, view.canvas_visible)
        image[top : top + side, left : left + side] = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)

        label = _label(view.person or ("unknown" if view.outcome == "unknown" else view.reason), colour)[
            :height, :width
        ]
        down, across = label.shape[:2]
        left, top = min(max(x - 1, 0), width - across), min(max(y - down, 0), height - down)
        image[top : top + down, left : left + across] = label


@lru_cache(256)
def _label(text: str, colour: tuple[int, int, int]) -> Image:
    font = _font(frozenset(letter for letter in text if not letter.isascii()))
    label = PIL.Image.new("RGB", (round(font.getlength(text)) + 12, 26), colour)
    PIL.ImageDraw.Draw(label).text((6, 19), text, (20, 20, 20), font, anchor="ls")
    return np.asarray(label)


@lru_cache(256)
def _font(letters: frozenset[str]) -> PIL.ImageFont.FreeTypeFont:
    """An installed font that has these letters, or Matplotlib's where fontconfig is not there to ask."""
    if letters and (program := shutil.which("fc-match")):
        pattern = "sans:charset=" + " ".join(f"{ord(letter):x}" for letter in letters)
        if path := subprocess.run([program, "--format=%{file}", pattern], capture_output=True, check=False).stdout:
            return PIL.ImageFont.truetype(path, 18)
    return PIL.ImageFont.truetype(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"), 18)


class Renderer:
    """Encodes annotated frames at their own times, and all at the size of the first."""

    def __init__(self, container: OutputContainer) -> None:
        self._container = container
        self._stream: av.VideoStream | None = None

    def add(self, frame: Frame, views: Sequence[TrackView]) -> None:
        if self._stream is None:
            self._stream = self._container.add_stream("libx264", options={"preset": "veryfast", "bf": "0"})
            scale = float(np.clip(max(frame.size), *LONGEST_SIDE)) / max(frame.size)
            context = self._stream.codec_context
            context.width, context.height = (2 * max(1, round(length * scale / 2)) for length in frame.size)
            context.pix_fmt, context.time_base = "yuv420p", Fraction(1, _TICKS)
        width, height = self._stream.codec_context.width, self._stream.codec_context.height
        image = cv2.resize(frame.bgr(), (width, height))
        draw_tracks(image, views, (width / frame.size[0], height / frame.size[1]))
        picture = av.VideoFrame.from_ndarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), format="yuv420p")  # type: ignore[arg-type]
        picture.pts, picture.time_base = round(frame.pts * _TICKS), Fraction(1, _TICKS)
        self._container.mux(self._stream.encode(picture))

    def flush(self) -> None:
        if self._stream is not None:
            self._container.mux(self._stream.encode())


def is_rendered(path: Path) -> bool:
    """Whether `render_to` made this file, so that replacing it loses no recording."""
    try:
        with av.open(f"file:{path}", "r", format="mp4") as container:
            return container.metadata.get("comment") == _MARK
    except av.FFmpegError:
        return path.stat().st_size == 0


@contextmanager
def render_to(path: Path) -> Iterator[Renderer]:
    """An MP4 file, written from the first frame on. It plays as far as it got, however the work ends."""
    if not path.parent.is_dir():
        raise FaceoccError(f"cannot write {path}: there is no folder {path.parent}")
    try:
        with av.open(f"file:{path}", "w", format="mp4") as container:
            container.metadata["comment"] = _MARK
            renderer = Renderer(container)
            try:
                yield renderer
            finally:
                renderer.flush()
    except av.FFmpegError as error:
        raise FaceoccError(f"cannot write {path}: {str(error.strerror).lower()}") from None
