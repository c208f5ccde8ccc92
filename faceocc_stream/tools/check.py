"""Tries what a daemon would need, one thing at a time, and says what to change."""

import asyncio
import math
import os
import shutil
import ssl
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Literal

import cv2

from faceocc_stream import models
from faceocc_stream.detect.detectors import Detector, distinct
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.errors import FaceoccError
from faceocc_stream.events import CameraState
from faceocc_stream.faces import Image
from faceocc_stream.identify.verdict import MIN_WIDTH
from faceocc_stream.media.decode import video_stream
from faceocc_stream.media.picture_health import REASONS, judge_picture
from faceocc_stream.media.source import CameraFault, Feed, Traffic, open_camera
from faceocc_stream.service.publish.sockets import EventSockets, listen_on
from faceocc_stream.settings.config import Camera, Config
from faceocc_stream.store import database, journal
from faceocc_stream.store.folder.claim import running_daemon
from faceocc_stream.store.gallery import Gallery

GOOD_WIDTH = 50
GOOD_RATE = 10
SAMPLES = 12
SAMPLE_SIDE = 1920
ADVICE: dict[CameraState, str] = {
    "unreachable": "Check the address and the port, and that this machine can reach the camera's network.",
    "refused": "Correct the user name and password before you try again: cameras lock an account after a few tries.",
    "not_found": "Check the path. For a camera, its manual or its web page gives the stream's URL.",
    "not_video": "Give the URL of the stream itself, not of the camera's web page.",
    "frozen": "Check the network, and how many viewers the camera allows at once.",
    "dropped": "Check the network, and how many viewers the camera allows at once.",
    "corrupt": "Check the cable or the Wi-Fi, lower the bit rate, and turn off any smart codec such as H.264+.",
    "dark": "Check the lighting and the camera's night mode.",
    "covered": "Clear the lens, and turn off any privacy mode.",
}


@dataclass(frozen=True)
class Note:
    level: Literal["ok", "warn", "fail"]
    subject: str
    text: str
    advice: str = ""


def check_all(config: Config, seconds: float) -> Iterator[Note]:
    """The notes on everything, with each camera watched for `seconds`. Nothing is made or changed."""
    yield _attempt("configuration", lambda: _configuration(config))
    detectors: list[Detector] = []
    yield _attempt("models", lambda: _models(config, detectors))
    yield from _data(config.data)
    yield _attempt("ports", lambda: asyncio.run(_ports(config)))
    if not config.cameras:
        yield Note(
            "warn", "cameras", "there are none", "Add --camera NAME=URL, or [cameras.NAME] to the configuration."
        )
    turn = threading.Lock()

    def face_widths(luma: Image) -> list[float]:
        with turn:  # a network serves one thread
            found = [face for one in detectors for face in (*find_faces(luma, one), *one.detect(luma, min_score=0.8))]
        return [face.width for face in distinct(found)]

    def one_camera(name: str) -> list[Note]:
        return list(_camera(f"camera {name}", config.cameras[name], seconds, face_widths if detectors else None))

    with ThreadPoolExecutor(4) as pool:
        for notes in pool.map(one_camera, config.cameras):
            yield from notes


def _attempt(subject: str, test: Callable[[], str]) -> Note:
    try:
        return Note("ok", subject, test())
    except (FaceoccError, OSError) as error:
        return Note("fail", subject, str(error))


def _configuration(config: Config) -> str:
    config.check_exposure()
    if config.tls.certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(config.tls.certificate, config.tls.key, password="")
        except OSError:
            raise FaceoccError("tls.certificate and tls.key must be a readable, matching pair of PEM files") from None
    return f"profile {config.recognition.profile}, false_match_rate {config.recognition.false_match_rate:g}"


def _models(config: Config, detectors: list[Detector]) -> str:
    models.require(config.recognition)
    detectors.append(models.load_detector(config.recognition))
    return f"{type(detectors[0]).__name__} and {models.load_encoder(config.recognition).kind} load"


def _data(data: Path) -> Iterator[Note]:
    nearest = next(folder for folder in (data, *data.parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield Note(
            "fail", "data", f"cannot write to {data}", "Run as the folder's owner, or choose another with --data."
        )
        return
    people = 0
    if (data / database.FILE_NAME).exists():
        try:
            with database.opened(data) as connection:
                if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise FaceoccError(f"{data / database.FILE_NAME} is damaged: {database.REMEDY}")
                people, spoiled = len(Gallery(connection).people()), Gallery(connection).damaged()
                events = sum(1 for _ in journal.damaged(connection))
        except FaceoccError as error:
            yield Note("fail", "data", str(error))
            return
        if spoiled:
            yield Note("fail", "data", f"a photo of {', '.join(spoiled[:5])} is damaged", "Remove it in the console.")
        if events:
            advice = "Subscribers are told of a gap, and retention will remove them. Check the disk."
            yield Note("fail", "data", f"the journal has damaged events: {events:,}", advice)
    if people:
        yield Note("ok", "data", f"{people:,} enrolled in {data}")
    else:
        yield Note("warn", "data", f"nobody is enrolled in {data}", "Add people with `faceocc enroll`.")
    if (free := shutil.disk_usage(nearest).free) < 500e6:
        yield Note("warn", "data", f"only {free / 1e6:.0f} MB of the disk is free", "Make room for the journal.")


async def _ports(config: Config) -> str:
    addresses = f"events on {config.events}, console on {config.http}"
    try:
        with ExitStack() as stack:
            for address in filter(None, (config.http, config.metrics)):
                stack.enter_context(listen_on(address))
            stack.enter_context(closing(EventSockets(config)))
    except FaceoccError as error:
        if "in use" not in str(error):
            raise
        if running_daemon(config.data):
            return f"{addresses}: in use, and this data folder's daemon is running"
        raise FaceoccError(f"{error}: stop what uses it, or choose another with --events or --http") from None
    return f"{addresses}: free"


@dataclass
class _Sample:
    """A few seconds of one camera."""

    codec: str
    size: tuple[int, int] = (0, 0)
    times: list[float] = field(default_factory=list)
    corrupt: int = 0
    wait_s: float = 0.0
    """For the first picture."""
    pictures: list[tuple[Image, int]] = field(default_factory=list)
    """Each with the factor that it was shrunk by."""


def _watch(camera: Camera, seconds: float) -> _Sample:
    url = camera.located()
    with open_camera(url, camera.ffmpeg) as container, closing(iter(Feed(container, url, Traffic()))) as feed:  # type: ignore[type-var]
        sample, began_s = _Sample(video_stream(container).codec_context.name), time.monotonic()
        try:
            for frame, _ in feed:
                sample.wait_s = sample.wait_s or time.monotonic() - began_s
                sample.size = frame.size
                sample.times.append(frame.pts)
                sample.corrupt += frame.corrupt
                if not frame.corrupt and frame.pts >= len(sample.pictures) * seconds / SAMPLES:
                    factor = math.ceil(max(frame.size) / SAMPLE_SIDE)
                    small = cv2.resize(frame.luma, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
                    sample.pictures.append((small, factor))
                if max(frame.pts, time.monotonic() - began_s - sample.wait_s) >= seconds:
                    break
        except CameraFault as fault:
            if fault.state != "ended" or not sample.times:
                raise
    return sample


def _camera(
    subject: str, camera: Camera, seconds: float, face_widths: Callable[[Image], list[float]] | None
) -> Iterator[Note]:
    try:
        sample = _watch(camera, seconds)
    except FaceoccError as error:
        yield Note("fail", subject, str(error), ADVICE.get(error.state, "") if isinstance(error, CameraFault) else "")
        return
    width, height = sample.size
    steps = [later - earlier for earlier, later in zip(sample.times, sample.times[1:], strict=False)]
    rate = 1 / median(steps) if steps else 0
    yield Note("ok", subject, f"{sample.codec}, {width}x{height}, {rate:.3g} frames a second")
    if rate < GOOD_RATE - 0.5:
        yield Note(
            "warn", subject, "few frames to stitch a face from", f"Set the camera to {GOOD_RATE} a second or more."
        )
    if sample.wait_s > 4:
        yield Note("warn", subject, f"the first picture took {sample.wait_s:.0f} s", "Set a keyframe every 1 or 2 s.")
    if sample.corrupt:
        text = f"{sample.corrupt} of {len(sample.times)} frames are damaged"
        yield Note("warn" if sample.pictures else "fail", subject, text, ADVICE["corrupt"])
    states = Counter(judge_picture(picture) for picture, _ in sample.pictures)
    if states and not states["watching"]:
        [(state, _)] = states.most_common(1)
        yield Note("fail", subject, REASONS[state], ADVICE[state])
    elif face_widths and states:
        yield _faces(subject, [one * factor for picture, factor in sample.pictures for one in face_widths(picture)])


def _faces(subject: str, widths: list[float]) -> Note:
    if not widths:
        advice = "Check again while someone stands in view. If someone did, their face is far too small or hidden."
        return Note("warn", subject, "no face was in view", advice)
    text = f"faces are about {median(widths):.0f} pixels wide"
    if median(widths) >= GOOD_WIDTH:
        return Note("ok", subject, text)
    advice = f"Use the camera's main stream, zoom in or move it closer, until they are {GOOD_WIDTH} or more."
    if median(widths) < MIN_WIDTH:
        return Note("fail", subject, f"{text}, and under {MIN_WIDTH} nobody is named", advice)
    return Note("warn", subject, f"{text}, which is little for a partly hidden face", advice)
