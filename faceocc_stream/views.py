"""What a pipeline shows of itself, for the console, rendered video and metrics."""

from collections import Counter
from dataclasses import dataclass, field

from faceocc_stream.events import Outcome
from faceocc_stream.faces import Box, Face, Mask


@dataclass(frozen=True)
class TrackView:
    """One track as it stands. The pictures are uint8 faces."""

    track: str
    box: Box
    outcome: Outcome
    """What `track.ended` would say now."""
    person: str | None
    reason: str
    """The outcome's cause in plain words, such as "face 22 pixels wide"."""
    coverage: float
    frames: int
    patch: Face
    patch_visible: Mask
    canvas: Face
    canvas_visible: Mask
    recovered: Face


@dataclass
class Stats:
    """Work done since the last `Pipeline.take_stats`."""

    analysed: int = 0
    stage_seconds: dict[str, float] = field(default_factory=dict)
    rejected: Counter[str] = field(default_factory=Counter)
    """Faces and patches left unused, by a short fixed reason such as `too_small`."""
