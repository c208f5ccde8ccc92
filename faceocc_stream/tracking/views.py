"""What a pipeline shows of itself, for the console and rendered video."""

from dataclasses import dataclass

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
