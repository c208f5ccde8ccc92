"""From a PyAV container to upright frames on a steady clock. A frame's pixels cost nothing until they are asked for."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Image

MAX_VIDEO_PIXELS = 36_000_000
"""A little above 8K."""
PIXEL_GUARD = {"max_pixels": str(2 * MAX_VIDEO_PIXELS)}
"""The option that stops FFmpeg from allocating a frame far past the limit, in probing and in decoding."""
OPENING = {**PIXEL_GUARD, "correct_ts_overflow": "0"}
"""FFmpeg would take a reset of an MPEG-TS clock for an overflow, and add 26 hours. `Clock` mends both."""
USUAL_STEP_S = 1 / 25
"""Between two frames of a stream that says nothing about its timing."""
SMEAR_S = 2.0
"""Damage spreads to the frames predicted from it. They count as corrupt until a keyframe, or for this long."""

_PLAIN_LUMA = {"gray", "nv12", "nv21"} | {f"yuv{j}{sampling}p" for j in ("", "j") for sampling in (420, 422, 440, 444)}
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg draws text files as video


class NotVideo(FaceoccError):
    """The file or stream is something else."""


class _Converter(threading.local):
    """Setting up a conversion costs more than running it, and one set-up cannot serve two threads."""

    def __init__(self) -> None:
        self.reformatter = VideoReformatter()

    def __call__(self, picture: av.VideoFrame, pixel_format: str) -> av.VideoFrame:
        return self.reformatter.reformat(picture, format=pixel_format, threads=1)


_convert = _Converter()


@dataclass(frozen=True)
class Layout:
    """How stored pixels become an upright picture: stretch the rows, transpose, then mirror."""

    stretch: float = 1.0
    transposed: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def of(cls, stream: av.VideoStream, picture: av.VideoFrame) -> "Layout":
        aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
        stretch = aspect if abs(aspect - 1) > 0.03 else 1.0  # less is not worth a copy of every frame
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(stretch)
        # A stored (p, q) is shown at (ap + cq, bp + dq). `picture.rotation` would take a mirror for half a turn.
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(stretch, True, c < 0, b < 0) if abs(b) > abs(a) else cls(stretch, False, a < 0, d < 0)


class Frame:
    """One picture of a video: upright, with square pixels and without interlacing."""

    def __init__(self, picture: av.VideoFrame, pts: float, corrupt: bool, layout: Layout) -> None:
        self.pts = pts
        """Seconds from the first frame. Always more than the frame before."""
        self.corrupt = corrupt
        self._picture = picture
        self._layout = layout
        self._stretched = width, height = max(1, round(picture.width * layout.stretch)), picture.height
        self.size = (height, width) if layout.transposed else (width, height)
        """Width and height."""

    @cached_property
    def luma(self) -> Image:
        """Grey levels as the video stores them, usually 16 to 235. Read-only: the decoder predicts from this memory."""
        picture = self._picture
        if picture.format.name not in _PLAIN_LUMA:
            picture = _convert(picture, "yuv420p")
        plane = picture.planes[0]
        rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
        luma = self._upright(rows[:, : plane.width])
        luma.flags.writeable = False
        return luma

    @cached_property
    def colour(self) -> Image:
        """BGR, from 0 to 255. Not to be drawn on: it may be the decoder's memory too."""
        return self._upright(_convert(self._picture, "bgr24").to_ndarray())

    def bgr(self) -> Image:
        """A colour copy, to keep or to draw on."""
        return self.colour.copy()

    def _upright(self, image: Image) -> Image:
        if self._picture.interlaced_frame:
            image = image[::2]  # one field is one instant
        if image.shape[1::-1] != self._stretched:
            image = cv2.resize(image, self._stretched, interpolation=cv2.INTER_LINEAR)
        if self._layout.transposed:
            image = cv2.transpose(image)
        if self._layout.mirror_x:
            image = cv2.flip(image, 1)
        if self._layout.mirror_y:
            image = cv2.flip(image, 0)
        return image


class Clock:
    """Turns time stamps that may be missing, stuck or reset into seconds that start at 0 and always rise."""

    def __init__(self) -> None:
        self._now_s: float | None = None
        self._stamp_s: float | None = None

    def tick(self, stamp_s: float | None, step_s: float) -> float:
        """The time of the next frame. `step_s` is how far to go where the stamps do not say."""
        if stamp_s is not None and self._stamp_s is not None and stamp_s - self._stamp_s >= 1e-4:
            step_s = stamp_s - self._stamp_s
        self._stamp_s = stamp_s
        self._now_s = 0.0 if self._now_s is None else self._now_s + step_s
        return round(self._now_s, 6)


def video_stream(container: InputContainer) -> av.VideoStream:
    """The container's first real video: neither an album's cover nor text."""
    for stream in container.streams.video:
        context = stream.codec_context
        if context and context.name not in _TEXT_CODECS and Disposition.attached_pic not in stream.disposition:
            _check_size(context.width, context.height)
            return stream
    raise NotVideo("no video in it")


class Decoder:
    """Iterates over the frames in a stream's packets, in the caller's thread and without reading ahead.

    A packet that does not decode is counted and skipped. An error from `packets` is raised as it came.
    """

    def __init__(self, stream: av.VideoStream, packets: Iterable["av.Packet[Any]"]) -> None:
        self.damaged = 0
        """How many packets and frames were unusable, since the first good frame."""
        self._stream = stream
        self._packets = packets
        context = stream.codec_context
        context.thread_count = 1
        context.options = {**context.options, **PIXEL_GUARD}

    def __iter__(self) -> Iterator[Frame]:
        clock, layout, unit_s = Clock(), None, float(self._stream.time_base)
        smeared_until_s = 0.0
        for picture, after_loss in self._pictures():
            stamp = picture.best_effort_timestamp
            step_s = picture.duration * unit_s
            pts = clock.tick(None if stamp is None else stamp * unit_s, step_s if step_s > 0.002 else USUAL_STEP_S)
            if picture.is_corrupt or (after_loss and not picture.key_frame):
                smeared_until_s = pts + SMEAR_S
            elif picture.key_frame:
                smeared_until_s = 0.0
            self.damaged += picture.is_corrupt
            layout = layout or Layout.of(self._stream, picture)
            frame = Frame(picture, pts, pts < smeared_until_s, layout)
            _check_size(*frame.size)
            yield frame

    def _pictures(self) -> Iterator[tuple[av.VideoFrame, bool]]:
        """Each decoded picture, and whether a packet was lost just before it."""
        started = lost = False
        for packet in self._packets:
            try:
                pictures, failed = self._stream.decode(packet), packet.is_corrupt
            except av.FFmpegError:
                pictures, failed = [], True
            if failed and started:  # before that, a stream is only waiting for its first keyframe
                self.damaged += 1
                lost = True
            for picture in pictures:
                yield picture, lost
                started, lost = True, False


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_VIDEO_PIXELS:
        raise FaceoccError(f"video of {width}x{height} is over the limit of {MAX_VIDEO_PIXELS // 10**6} megapixels")


class Recording:
    """The frames of a video file, as far as they go. Iterate once."""

    def __init__(self, container: InputContainer) -> None:
        self.duration_s = container.duration / av.time_base if container.duration else None
        """As the file declares it."""
        self._declared = container.duration_estimation_method == "stream"
        self._read_until_s = 0.0
        stream = video_stream(container)
        self._decoder = Decoder(stream, self._packets(container, stream))
        self._last_s = 0.0
        self._damaged_at_s = -1.0
        # A transport stream declares no length, but is made of whole packets of one of these sizes.
        size = container.size or 0
        self._broken = container.format.name == "mpegts" and size > 0 and all(size % one for one in (188, 192, 204))
        self._rest = self._read()
        self._first = list(islice(self._rest, 2))
        if len(self._first) < 2:
            raise NotVideo("a still picture, not video" if self._first else "no frame in it can be decoded")

    def __iter__(self) -> Iterator[Frame]:
        first, self._first = self._first, []
        return chain(first, self._rest)

    @property
    def warning(self) -> str | None:
        """Once all is read: what was wrong with the file, if anything."""
        if self._declared and self.duration_s and self._read_until_s < self.duration_s - 0.5:
            return f"cut off: read as far as {self._last_s:.1f} s of {self.duration_s:.1f} s"
        if self._broken or self._damaged_at_s > self._last_s - 0.25:
            return f"cut off or damaged at its end: read as far as {self._last_s:.1f} s"
        if self._decoder.damaged:
            return f"damaged: frames were left out, the last at {self._damaged_at_s:.1f} s"
        return None

    def _packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator["av.Packet[Any]"]:
        for packet in container.demux((stream, *container.streams.audio)):  # the declared length is the longer's
            if packet.pts is not None:
                end_s = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                self._read_until_s = max(self._read_until_s, end_s)
            if packet.stream is stream:
                yield packet

    def _read(self) -> Iterator[Frame]:
        damaged = 0
        try:
            for frame in self._decoder:
                self._last_s = frame.pts
                if self._decoder.damaged > damaged:
                    damaged, self._damaged_at_s = self._decoder.damaged, frame.pts
                yield frame
        except av.FFmpegError:
            self._broken = True
        self._broken |= self._decoder.damaged > damaged


@contextmanager
def read_file(file: Path | BinaryIO) -> Iterator[Recording]:
    """Open a video file. A `FaceoccError` gives the cause, and leaves naming the file to the caller."""
    # The prefix keeps a name such as "12:30.mp4" from being read as a URL. The list keeps a playlist off the network,
    # and an uploaded one off the disk.
    source, protocols = (f"file:{file}", "file") if isinstance(file, Path) else (file, "none")
    try:
        container = av.open(source, "r", options={"protocol_whitelist": protocols, **OPENING})
    except OSError as error:
        raise FaceoccError(str(error.strerror).lower()) from None
    except av.FFmpegError:
        raise NotVideo("not video in a known format, or a recording cut off before its index was written") from None
    with container:
        yield Recording(container)
