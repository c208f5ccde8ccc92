"""Runs the pipeline over video files: every frame, in order, and the same way every time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from faceocc_stream import models
from faceocc_stream.detect.detectors import Detector
from faceocc_stream.errors import FaceoccError
from faceocc_stream.events import TrackEvent
from faceocc_stream.identify.features import Encoder
from faceocc_stream.identify.look import Matcher
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.media.decode import read_file
from faceocc_stream.parallel import Advance
from faceocc_stream.settings.options import Recognition, Zones
from faceocc_stream.store.changes import Changes
from faceocc_stream.tracking.pipeline import Pipeline
from faceocc_stream.tracking.tracker import MAX_TRACKS, Witness


def scan_file(
    path: Path,
    pipeline: Pipeline,
    *,
    render: Path | None = None,
    advance: Advance = lambda share: None,
    warn: Callable[[str], object] = lambda warning: None,
) -> Iterator[TrackEvent]:
    """The events that a new `pipeline` finds in a file. Every track is ended, even where the file is not.

    `advance` gets the share of the file that has been read since its last call. `warn` hears of anything that
    was left out. A `FaceoccError` gives the cause, and leaves naming the file to the caller.
    """
    with read_file(path) as recording, ExitStack() as stack:
        if render:
            from faceocc_stream.tools.render import render_to

            renderer = stack.enter_context(render_to(render))
        reported_s, duration_s = 0.0, recording.duration_s or float("inf")
        try:
            for frame in recording:
                yield from pipeline.process(frame)
                if render:
                    renderer.add(frame, pipeline.views())
                if reported_s + 1 < frame.pts < duration_s:
                    advance((frame.pts - reported_s) / duration_s)
                    reported_s = frame.pts
        except FaceoccError:
            yield from pipeline.finish(interrupted=True)
            raise
        yield from pipeline.finish()
        advance(1 - reported_s / duration_s)
        if recording.warning:
            warn(recording.warning)
        if pipeline.take_stats().rejected["too_many"]:
            warn(f"over {MAX_TRACKS} faces were in view at once, and the rest were left out: watch a part, with zones")


@dataclass(frozen=True)
class Clip:
    path: Path
    camera: str
    zones: Zones = field(default_factory=Zones)
    render: Path | None = None


@dataclass(frozen=True)
class Remark:
    """Something to tell the user about a file."""

    text: str
    fatal: bool


class Scanner:
    """Scans files against one state of the gallery. Without an `encoder`, it can be sent to another process."""

    def __init__(self, recognition: Recognition, gallery: Changes, encoder: Encoder | None = None) -> None:
        self._recognition = recognition
        self._gallery = gallery
        self._encoder = encoder

    @cached_property
    def _detector(self) -> Detector:
        return models.load_detector(self._recognition)

    @cached_property
    def _matcher(self) -> Matcher:
        recogniser = Recogniser(self._encoder or models.load_encoder(self._recognition))
        self._gallery.apply(recogniser)
        return recogniser

    def stream(self, clip: Clip, advance: Advance, witness: Witness | None = None) -> Iterator[TrackEvent | Remark]:
        pipeline = Pipeline(clip.camera, self._detector, self._matcher, self._recognition, clip.zones, witness=witness)
        warnings: list[str] = []
        try:
            yield from scan_file(clip.path, pipeline, render=clip.render, advance=advance, warn=warnings.append)
        except FaceoccError as error:
            yield Remark(f"{clip.path}: {error}", fatal=True)
        yield from (Remark(f"{clip.path}: {warning}", fatal=False) for warning in warnings)

    def __call__(self, clip: Clip, advance: Advance) -> list[TrackEvent | Remark]:
        return list(self.stream(clip, advance))
