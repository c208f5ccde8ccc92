"""A camera's analysis thread: it owns the pipeline, and takes the frames that there is time for."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import cv2

from faceocc_stream.detect.detectors import Detector
from faceocc_stream.events import IdentityEvent, TrackEvent
from faceocc_stream.faces import Image
from faceocc_stream.media.decode import Frame
from faceocc_stream.service.protocol.messages import CameraJob, EventReport, Shown
from faceocc_stream.service.protocol.status import Scene
from faceocc_stream.service.worker.channel import STUCK_S, Channel, give_way
from faceocc_stream.service.worker.remote_matcher import RemoteMatcher
from faceocc_stream.tracking.pipeline import Pipeline
from faceocc_stream.tracking.stats import Stats

MAX_WAITING_FRAMES = 5
MAX_WAIT_S = 0.2
"""A frame that has waited longer is dropped, if a newer one is at hand."""
PREVIEW_WIDTH = 960


@dataclass(eq=False)
class _Waiting:
    frame: Frame
    arrived: float
    since_s: float


class Analysis:
    """`offer`, `later` and the counters are for other threads. The rest runs in `run`, by way of `later`."""

    def __init__(self, job: CameraJob, channel: Channel, detector: Detector) -> None:
        self.matcher = RemoteMatcher()
        self.dropped = 0
        self.stats: deque[Stats] = deque()
        self.newest: Frame | None = None
        self._job = job
        self._channel = channel
        self._pipeline = Pipeline(job.name, detector, self.matcher, job.recognition, job.zones)
        self._shown: Frame | None = None
        self._inbox: deque[_Waiting | Callable[[], object]] = deque()
        self._frames_waiting = 0
        self._changed = threading.Condition(threading.Lock())
        self._stats_due_s = 0.0

    def offer(self, frame: Frame, arrived: float) -> None:
        self.newest = frame
        with self._changed:
            if self._frames_waiting == MAX_WAITING_FRAMES:
                self._inbox.remove(next(item for item in self._inbox if isinstance(item, _Waiting)))
                self.dropped += 1
            else:
                self._frames_waiting += 1
            self._inbox.append(_Waiting(frame, arrived, time.monotonic()))
            self._changed.notify()

    def later(self, task: Callable[[], object]) -> None:
        with self._changed:
            self._inbox.append(task)
            self._changed.notify()

    def run(self) -> NoReturn:
        give_way()
        while True:
            item = self._next()
            with self._channel.within(STUCK_S):
                if isinstance(item, _Waiting):
                    self._process(item)
                else:
                    item()

    def finish(self, *, interrupted: bool) -> None:
        """End every track, because the connection has."""
        if self._shown:
            self._report(self._pipeline.finish(interrupted=interrupted), None)
            self.stats.append(self._pipeline.take_stats())
        self.newest = self._shown = None

    def show(self, picture: bool) -> None:
        scene = None
        if frame := self._shown:
            jpeg = _preview(frame) if picture else b""
            scene = Scene(frame.size, jpeg, self._pipeline.views(), self._pipeline.occluders() if picture else None)
        self._channel.send(Shown(picture, scene))

    def _next(self) -> _Waiting | Callable[[], object]:
        with self._changed:
            while True:
                self._changed.wait_for(lambda: self._inbox)
                item = self._inbox.popleft()
                if not isinstance(item, _Waiting):
                    return item
                self._frames_waiting -= 1
                if not self._frames_waiting or time.monotonic() - item.since_s < MAX_WAIT_S:
                    return item
                self.dropped += 1

    def _process(self, item: _Waiting) -> None:
        self._shown = item.frame
        self._report(self._pipeline.process(item.frame), item.arrived)
        if item.since_s >= self._stats_due_s:
            self._stats_due_s = item.since_s + 0.5
            self.stats.append(self._pipeline.take_stats())

    def _report(self, events: list[TrackEvent], arrived: float | None) -> None:
        for event in events:
            snapshot = self._snapshot(event.track) if self._job.snapshots and isinstance(event, IdentityEvent) else b""
            pts = max(event.pts, round(self.newest.pts, 3)) if self.newest else event.pts  # never backdated
            self._channel.send(EventReport(event.model_copy(update={"pts": pts}), arrived, snapshot))

    def _snapshot(self, track: str) -> bytes:
        for view in self._pipeline.views():
            if view.track == track:
                return _jpeg(cv2.hconcat([view.patch, view.canvas, view.recovered]))
        return b""


def _preview(frame: Frame) -> bytes:
    picture = frame.bgr()
    if (scale := PREVIEW_WIDTH / frame.size[0]) < 1:
        size = PREVIEW_WIDTH, max(1, round(frame.size[1] * scale))
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return _jpeg(picture)


def _jpeg(picture: Image) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
