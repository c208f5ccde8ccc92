"""A camera's process. One thread keeps the connection and decodes, one analyses, one takes orders, one reports."""

import gc
import sys
import threading
import time
from collections import Counter, deque
from contextlib import ExitStack
from functools import partial
from typing import NoReturn

from faceocc_stream import models
from faceocc_stream.events import CameraState
from faceocc_stream.media.picture_health import REASONS, PictureHealth, judge_picture
from faceocc_stream.media.source import CameraFault, Feed, Traffic, open_camera
from faceocc_stream.service.backoff import Backoff
from faceocc_stream.service.protocol.messages import CameraJob, CameraStatus, Condition, Loaded, Recognisers, Show
from faceocc_stream.service.worker.analysis import Analysis
from faceocc_stream.service.worker.channel import LOADING_S, STUCK_S, Channel


class CameraWorker:
    def __init__(self, job: CameraJob, channel: Channel) -> None:
        self._job = job
        self._channel = channel
        self._analysis: Analysis | None = None
        self._traffic = Traffic()
        self._frames: Counter[str] = Counter(decoded=0, corrupt=0)
        self._reported: Counter[str] = Counter()
        self._strained: deque[bool] = deque(maxlen=5)
        self._recogniser_ready = threading.Event()
        self._lock = threading.Lock()  # for the four below
        self._feed: Feed | None = None
        self._health = PictureHealth()
        self._size: tuple[int, int] | None = None
        self._condition: Condition | None = None

    def run(self) -> None:
        channel = self._channel
        sys.setswitchinterval(0.002)  # decoding takes the interpreter back from analysis several times a frame
        channel.start("pulse", lambda: channel.beat(self._status))
        with channel.within(LOADING_S):
            self._analysis = analysis = Analysis(self._job, channel, models.load_detector(self._job.recognition))
        channel.send(Loaded())
        channel.start("analyse", analysis.run)
        channel.start("decode", partial(self._keep_connected, analysis))
        while True:
            order = channel.receive()
            if isinstance(order, Recognisers):
                analysis.later(partial(analysis.matcher.use, order.addresses))
                if order.addresses:
                    self._recogniser_ready.set()
            elif isinstance(order, Show):
                analysis.later(partial(analysis.show, order.picture))
            else:
                analysis.later(partial(analysis.finish, interrupted=True))
                analysis.later(channel.leave)
                threading.Event().wait()

    def _keep_connected(self, analysis: Analysis) -> NoReturn:
        if self._job.url.kind == "file":
            self._recogniser_ready.wait()  # a recording can wait, and so loses nobody
        backoff = Backoff(first_s=0.5, longest_s=3, steady_s=5)
        refused = Backoff(first_s=800, longest_s=7200, steady_s=1)  # cameras lock an account after a few tries
        while True:
            began_s, decoded = time.monotonic(), self._frames["decoded"]
            fault = self._watch(analysis)
            lasted_s = time.monotonic() - began_s if self._frames["decoded"] > decoded else 0
            finished = threading.Event()
            analysis.later(partial(analysis.finish, interrupted=fault.state != "ended"))
            analysis.later(finished.set)
            finished.wait()
            if self._frames["decoded"] > decoded:
                gc.collect()  # a closed connection's decoder, with all its frames, is left in a reference cycle
            if fault.state == "ended" and self._job.loop and lasted_s > 0.5:
                continue
            with self._lock:
                self._tell(fault.state, str(fault))
            if fault.state == "ended" and not self._job.loop:
                threading.Event().wait()
            time.sleep((refused if fault.state == "refused" else backoff).wait_s(lasted_s))

    def _watch(self, analysis: Analysis) -> CameraFault:
        """Decode one connection for as long as it lasts."""
        try:
            with ExitStack() as stack:
                with self._channel.within(2 * STUCK_S):  # neither a name look-up nor a device heeds FFmpeg's timeout
                    container = stack.enter_context(open_camera(self._job.url, self._job.ffmpeg))
                feed = Feed(container, self._job.url, self._traffic)
                with self._lock:
                    self._feed, self._health = feed, PictureHealth()
                for frame, arrived in feed:
                    self._frames["decoded"] += 1
                    self._frames["corrupt"] += frame.corrupt
                    if not frame.corrupt and (frame.size != self._size or self._health.state == "starting"):
                        self._sees(frame.size)
                    analysis.offer(frame, arrived)
        except CameraFault as fault:
            return CameraFault(fault.state, str(fault))  # a traceback would keep the connection's buffers alive
        finally:
            with self._lock:
                self._feed = None
        raise AssertionError("a feed ends with a fault")

    def _sees(self, size: tuple[int, int]) -> None:
        with self._lock:
            resized = self._size not in (None, size)
            self._size, self._health.state = size, "watching"
            self._tell("watching", f"{'the resolution changed to' if resized else 'watching at'} {size[0]}x{size[1]}")

    def _tell(self, state: CameraState, reason: str) -> None:
        if (condition := Condition(state, reason)) != self._condition:
            self._condition = condition
            self._channel.send(condition)

    def _status(self) -> CameraStatus:
        analysis, traffic = self._analysis, self._traffic
        totals = self._frames + Counter(packets=traffic.packets, fed=traffic.fed, backlog=traffic.skipped)
        totals["overload"] = analysis.dropped if analysis else 0
        second, self._reported = totals - self._reported, totals
        backlog_s, traffic.backlog_s = traffic.backlog_s, 0.0
        self._strained.append(second["overload"] + second["backlog"] > 0.1 * second["packets"])
        stats = []
        if analysis:
            self._judge(analysis, second)
            stats = [analysis.stats.popleft() for _ in range(len(analysis.stats))]
        dropped = {reason: second[reason] for reason in ("overload", "backlog", "corrupt")}
        return CameraStatus(second["decoded"], dropped, backlog_s, sum(self._strained) >= 3, self._size, stats)

    def _judge(self, analysis: Analysis, second: Counter[str]) -> None:
        with self._lock:
            if not self._feed:
                return
            if time.monotonic() - self._feed.active_s > 2 * STUCK_S:  # a V4L2 read heeds no timeout
                raise CameraFault("hung", "reading the camera hung")
            if second["backlog"]:
                return
            frame, before = analysis.newest, self._health.state
            if not second["packets"]:
                self._health.second("frozen")
            elif second["corrupt"] or (second["fed"] > 1 and not second["decoded"]):
                self._health.second("corrupt")
            elif second["decoded"] and frame:  # otherwise decoding has merely had no turn
                self._health.second(judge_picture(frame.luma))
            if (state := self._health.state) != before:
                self._tell(state, REASONS.get(state, "the picture is back"))
