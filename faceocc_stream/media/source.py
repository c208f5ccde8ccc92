"""Live video: opening a camera, and reading it without ever falling behind."""

import errno
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags

from faceocc_stream.errors import FaceoccError
from faceocc_stream.events import CameraState
from faceocc_stream.media.decode import OPENING, USUAL_STEP_S, Clock, Decoder, Frame, video_stream
from faceocc_stream.net.addresses import CameraUrl

OPEN_TIMEOUT_S = 6.0
READ_TIMEOUT_S = 3.0
"""FFmpeg's RTSP client waits twice this."""
MAX_BACKLOG_S = 1.0
"""A packet that has waited longer is not decoded, nor is any after it until a keyframe."""
NO_PICTURE_S = 30.0
"""Longer than any usual gap between keyframes."""
_MAX_QUEUED_BYTES = 32 << 20

# An empty proxy keeps FFmpeg from sending the password to whatever `http_proxy` names in the environment.
_NETWORK = {"protocol_whitelist": "http,https,tcp,tls,udp,rtp,crypto", "http_proxy": "", "fpsprobesize": "0"}
_OPTIONS = {
    "rtsp": {
        **_NETWORK,
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
        "probesize": "32",
        "analyzeduration": "0",
    },
    "http": {**_NETWORK, "analyzeduration": "500000"},
    "device": {},
    "file": {"protocol_whitelist": "file"},
}


class CameraFault(FaceoccError):
    """Why a camera gives no video. The message is ours: FFmpeg's would hold the password."""

    def __init__(self, state: CameraState, reason: str) -> None:
        super().__init__(reason)
        self.state = state


@contextmanager
def open_camera(url: CameraUrl, ffmpeg: Mapping[str, str | int] | None = None) -> Iterator[InputContainer]:
    """Connect to a camera that has video, or raise `CameraFault`."""
    options = {**_OPTIONS[url.kind], **OPENING, **{key: str(value) for key, value in (ffmpeg or {}).items()}}
    fault, began_s = None, time.monotonic()
    try:
        container = av.open(
            f"file:{url.path}" if url.kind == "file" else url.reveal(),
            "r",
            format="v4l2" if url.kind == "device" else None,
            options=options,
            timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S),
        )
    except av.FFmpegError as error:
        fault = _fault(error, url, time.monotonic() - began_s)
    if fault:
        raise fault  # out here, so that not even its context holds the URL
    with container:
        try:
            video_stream(container)
        except FaceoccError as error:
            raise CameraFault("not_video", f"{url}: {error}") from None
        yield container


def _fault(error: av.FFmpegError, url: CameraUrl, took_s: float) -> CameraFault:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return CameraFault("refused", f"{url} refused the user name or password")
    if isinstance(error, av.HTTPNotFoundError):
        return CameraFault("not_found", f"{url} has no stream at that path")
    if took_s >= OPEN_TIMEOUT_S:  # FFmpeg has several errors for that
        return CameraFault("unreachable", f"{url} did not answer in {OPEN_TIMEOUT_S:.0f} s")
    if not url.understood and error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
        return CameraFault("not_found", "no such file, and no URL either, which would start like rtsp:// or http://")
    if error.errno == errno.ENOENT:
        return CameraFault("not_found", f"{url}: no such {'device' if url.kind == 'device' else 'file'}")
    if url.kind == "rtsp" and isinstance(error, av.InvalidDataError | EOFError):
        return CameraFault("unreachable", f"{url} does not answer as an RTSP camera does")
    if isinstance(error, av.InvalidDataError) or (url.kind == "file" and not isinstance(error, OSError)):
        return CameraFault("not_video", f"{url} is not video in a known format")
    if url.scheme and error.errno == errno.EIO:
        return CameraFault("unreachable", f"{url}: the host name is unknown, or TLS failed")
    return CameraFault("unreachable", f"{url}: {str(error.strerror).lower()}")


@dataclass
class Traffic:
    """Running totals of one camera, over all of its connections."""

    packets: int = 0
    fed: int = 0
    """Packets given to the decoder."""
    skipped: int = 0
    """Packets left undecoded, to catch up."""
    backlog_s: float = 0.0
    """The longest that a packet has waited to be decoded, since this was last set to 0."""


class Feed:
    """The frames of one connection, each with the `time.time()` at which its packet arrived.

    A thread takes packets off the network as they come, so the camera never sees a slow reader, and the backlog is
    known exactly. The caller's thread decodes. Iterating ends with a `CameraFault`.
    """

    def __init__(self, container: InputContainer, url: CameraUrl, traffic: Traffic) -> None:
        self.active_s = time.monotonic()
        """When decoding last took a packet."""
        self._container = container
        self._stream = video_stream(container)
        self._traffic = traffic
        name = container.format.name
        self._recorded = url.kind == "file" or (url.kind == "http" and bool(container.duration))
        self._remote = bool(url.scheme)
        self._paced = self._recorded or name == "hls"
        # These streams say nothing of time, and FFmpeg makes up 25 frames a second.
        self._untimed = not self._paced and (
            name == "mpjpeg" or bool(container.format.flags & Flags.no_timestamps.value)
        )
        self._packets: queue.SimpleQueue[tuple[av.Packet[Any], float] | CameraFault] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0
        self._arrived_s = self._pictured_s = self.active_s
        self._closing = threading.Event()

    def __iter__(self) -> Iterator[tuple[Frame, float]]:
        reader = threading.Thread(target=self._read, name="read", daemon=True)
        reader.start()
        first_s, pts = None, -1.0
        try:
            for frame in Decoder(self._stream, self._fresh_packets()):
                self._pictured_s = now_s = time.monotonic()
                if self._untimed:
                    first_s = first_s or self._arrived_s
                    frame.pts = pts = round(max(self._arrived_s - first_s, pts + 0.001), 6)
                yield frame, time.time() - (now_s - self._arrived_s)
        except CameraFault:
            raise
        except FaceoccError as error:
            raise CameraFault("not_video", str(error)) from None
        finally:
            self._closing.set()
            reader.join()  # the container must not close under it

    def _fresh_packets(self) -> Iterator["av.Packet[Any]"]:
        skipping = False
        while not isinstance(item := self._packets.get(), CameraFault):
            packet, self._arrived_s = item
            self._bytes_out += packet.size
            self.active_s = time.monotonic()
            waited_s = self.active_s - self._arrived_s
            self._traffic.backlog_s = max(self._traffic.backlog_s, waited_s)
            skipping = waited_s > MAX_BACKLOG_S or (skipping and not packet.is_keyframe)
            if skipping:
                self._traffic.skipped += 1
            else:
                self._traffic.fed += 1
                yield packet
            if self.active_s - self._pictured_s > NO_PICTURE_S:
                raise CameraFault("corrupt", f"no frame could be decoded for {NO_PICTURE_S:.0f} s")
        raise item

    def _read(self) -> None:
        clock, unit_s = Clock(), float(self._stream.time_base)
        began_s = heard_s = time.monotonic()
        broken = False
        try:
            for packet in self._container.demux(self._stream):
                if self._paced and packet.size:
                    stamp = packet.pts if packet.dts is None else packet.dts
                    due_s = clock.tick(stamp and stamp * unit_s, (packet.duration or 0) * unit_s or USUAL_STEP_S)
                    began_s = min(began_s, time.monotonic() + READ_TIMEOUT_S - due_s)  # a long pause is cut short
                    time.sleep(max(0, began_s + due_s - time.monotonic()))
                while self._bytes_in - self._bytes_out > _MAX_QUEUED_BYTES and not self._closing.wait(0.05):
                    heard_s = time.monotonic()
                if self._closing.is_set():
                    return
                now_s = time.monotonic()
                if now_s - heard_s > READ_TIMEOUT_S and not self._paced:
                    break  # what a timeout flushes out of FFmpeg is stale
                heard_s = now_s
                self._bytes_in += packet.size
                self._traffic.packets += 1
                self._packets.put((packet, now_s))
        except av.FFmpegError:
            broken = self._remote
        finally:
            if time.monotonic() - heard_s > READ_TIMEOUT_S - 0.1:
                self._packets.put(CameraFault("frozen", "the camera stopped sending"))
            elif self._recorded and not broken:
                self._packets.put(CameraFault("ended", "the recording has ended"))
            else:
                self._packets.put(CameraFault("dropped", "the camera closed the connection"))
