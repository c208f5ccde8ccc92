"""What the console sees of a running daemon. Every method is called on the daemon's event loop, and none blocks it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from faceocc_stream.events import CameraState
from faceocc_stream.faces import Mask
from faceocc_stream.settings.config import Config
from faceocc_stream.tracking.views import TrackView


@dataclass(frozen=True)
class CameraSummary:
    name: str
    address: str
    """The URL without its password or path."""
    state: CameraState
    reason: str
    since: datetime
    machine: str
    """Empty while the camera has no process."""
    size: tuple[int, int] | None
    frame_rate: float
    overloaded: bool
    """Whether frames are being dropped for want of CPU."""


@dataclass(frozen=True)
class Scene:
    """One camera at one moment."""

    size: tuple[int, int]
    """Width and height of the full frame, which boxes refer to."""
    jpeg: bytes
    """The frame, at most 960 pixels wide. Empty unless it was asked for."""
    tracks: list[TrackView]
    occluders: Mask | None


class DaemonStatus(Protocol):
    @property
    def config(self) -> Config:
        """The settings in force. A reload replaces them."""
        ...

    def cameras(self) -> list[CameraSummary]: ...

    async def scene(self, camera: str, *, picture: bool) -> Scene | None:
        """Ask a camera's process what it sees. None if there is no such camera, no frame, or no answer in 2 s."""
        ...

    def problems(self) -> list[str]:
        """Faults of the daemon itself, such as a full disk or a refused configuration, in plain words."""
        ...

    def gallery_changed(self) -> None:
        """Pass the change on now, rather than within the second. Safe to call from any thread."""
        ...
