"""Every metric, in the supervisor's one registry. No person's name is ever a label."""

import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from faceocc_stream.events import IdentityEvent, Outcome, TrackEnded
from faceocc_stream.service.protocol.messages import CameraStatus, EventReport
from faceocc_stream.service.protocol.status import CameraSummary
from faceocc_stream.service.protocol.usage import Usage

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2, 5)
_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"faceocc_{name}", text, labels, registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"faceocc_{name}", text, labels, registry=registry)

        def histogram(name: str, text: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(f"faceocc_{name}", text, buckets=buckets, registry=registry)

        gauge("build_info", "The release that is running.", "version").labels(version("faceocc-stream")).set(1)
        self._decoded = counter("frames_decoded", "Frames decoded.", "camera")
        self._analysed = counter("frames_analysed", "Frames that the pipeline chose to look at.", "camera")
        self._dropped = counter("frames_dropped", "Frames that the pipeline could not use.", "camera", "reason")
        self._stages = counter("stage_seconds", "Time spent in each stage of analysis.", "camera", "stage")
        self._rejected = counter("faces_rejected", "Faces and patches left unused.", "camera", "reason")
        self._events = counter("events", "Events published.", "camera", "type")
        self._outcomes = counter("tracks", "Tracks that have ended.", "camera", "outcome")
        self._backlog = gauge("decode_backlog_seconds", "The longest wait of a packet, in the last second.", "camera")
        self._worst = histogram("decode_wait_seconds", "Each camera's longest wait of a packet, each second.", _SECONDS)
        self._latency = histogram("event_latency_seconds", "From a frame's arrival to the event it decided.", _SECONDS)
        self._visible = histogram("face_visible_ratio", "The share of a face seen in the deciding frame.", _SHARES)
        self._coverage = histogram("face_coverage_ratio", "The share of a face seen in any frame by then.", _SHARES)
        self._cpu = counter("process_cpu_seconds", "CPU time of each process.", "role", "name")
        self._memory = gauge("process_memory_bytes", "Proportional set size of each process.", "role", "name")
        self.restarts = counter("restarts", "Workers restarted after a crash or a hang.", "role", "name")
        self.looks = counter("looks", "Looks that recognisers have answered.")
        self.look_seconds = counter("look_seconds", "Time that recognisers have spent on looks.")
        self.recognisers = gauge("recognisers_ready", "Recognisers that hold the gallery and answer.")
        self.people = gauge("gallery_people", "People enrolled.")
        self.revision = gauge("gallery_revision", "Rises with every change to the gallery.")
        self.held_revision = gauge("gallery_held_revision", "The revision that each recogniser holds.", "role", "name")
        self.journal_up = gauge("journal_up", "1 while events are journalled before they are published.")
        self.journal_bytes = gauge("journal_bytes", "The size of the journal, as retention counts it.")
        self.config_ok = gauge("config_last_reload_successful", "0 while a changed configuration stands refused.")
        self.journal_up.set(1)
        self.config_ok.set(1)

    def watch_cameras(self, cameras: Callable[[], list[CameraSummary]]) -> None:
        self.registry.register(_Cameras(cameras))

    def add_camera(self, camera: str) -> None:
        """Start the counters at 0, so that `increase` sees their first step."""
        self.camera_status(camera, CameraStatus(0, {"overload": 0, "backlog": 0, "corrupt": 0}, 0, False, None, []))
        self._rejected.labels(camera, "too_small")
        self._events.labels(camera, "identity.recognized")
        for outcome in get_args(Outcome):
            self._outcomes.labels(camera, outcome)

    def remove_camera(self, camera: str) -> None:
        counters = self._decoded, self._analysed, self._dropped, self._stages, self._rejected, self._events
        for family in (*counters, self._outcomes, self._backlog):
            family.remove_by_labels({"camera": camera})

    def remove_process(self, role: str, name: str) -> None:
        for family in (self._cpu, self._memory, self.restarts, self.held_revision):
            family.remove_by_labels({"role": role, "name": name})

    def usage(self, role: str, name: str, usage: Usage) -> None:
        self._cpu.labels(role, name).inc(max(0, usage.cpu_s))
        self._memory.labels(role, name).set(usage.memory_bytes)

    def camera_status(self, camera: str, status: CameraStatus) -> None:
        self._decoded.labels(camera).inc(status.decoded)
        self._analysed.labels(camera).inc(sum(stats.analysed for stats in status.stats))
        self._backlog.labels(camera).set(status.backlog_s)
        if status.decoded or status.backlog_s:
            self._worst.observe(status.backlog_s)
        for reason, frames in status.dropped.items():
            self._dropped.labels(camera, reason).inc(frames)
        for stats in status.stats:
            for stage, seconds in stats.stage_seconds.items():
                self._stages.labels(camera, stage).inc(seconds)
            for reason, faces in stats.rejected.items():
                self._rejected.labels(camera, reason).inc(faces)

    def published(self, report: EventReport) -> None:
        event = report.event
        self._events.labels(getattr(event, "camera", ""), event.type).inc()
        if report.arrived is not None:
            self._latency.observe(max(0, time.time() - report.arrived))
        if isinstance(event, IdentityEvent):
            self._visible.observe(event.visible)
            self._coverage.observe(event.coverage)
        elif isinstance(event, TrackEnded):
            self._outcomes.labels(event.camera, event.outcome).inc()


class _Cameras(Collector):
    def __init__(self, cameras: Callable[[], list[CameraSummary]]) -> None:
        self._cameras = cameras

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("faceocc_camera_up", "1 while the camera gives a usable picture.", labels=["camera"])
        overloaded = GaugeMetricFamily("faceocc_camera_overloaded", "1 while analysis thins out.", labels=["camera"])
        state = GaugeMetricFamily(
            "faceocc_camera_state", "1 for the state that the camera is in.", labels=["camera", "state", "machine"]
        )
        for camera in self._cameras():
            up.add_metric([camera.name], camera.state == "watching")
            overloaded.add_metric([camera.name], camera.overloaded)
            state.add_metric([camera.name, camera.state, camera.machine], 1)
        yield from (up, overloaded, state)
