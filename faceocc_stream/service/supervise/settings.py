"""The configuration of a running daemon: checked whole before any of it is used."""

from dataclasses import dataclass
from pathlib import Path

from faceocc_stream.errors import FaceoccError
from faceocc_stream.service import logs
from faceocc_stream.service.placement.places import Needs
from faceocc_stream.service.protocol.messages import CameraJob
from faceocc_stream.settings.config import Config

FIXED = ("data", "events", "events_group", "http", "metrics", "ray", "recognition", "curve", "tls", "log_format")
"""The settings that take a restart."""


@dataclass(frozen=True)
class Settings:
    config: Config
    plans: dict[str, tuple[CameraJob, Needs]]
    pending: tuple[str, ...] = ()
    """Those of `FIXED` that differ in the file."""

    @classmethod
    def of(cls, config: Config, before: "Settings | None" = None) -> "Settings":
        config.check_exposure()
        pending = tuple(key for key in FIXED if before and getattr(config, key) != getattr(before.config, key))
        if before:
            config = config.model_copy(update={key: getattr(before.config, key) for key in pending})
        plans = {}
        for name, camera in config.cameras.items():
            url = camera.located()
            logs.hide(url.secrets())
            snapshots = config.console.snapshot_days > 0
            job = CameraJob(name, url, camera.ffmpeg, camera.loop, camera.zones, config.recognition, snapshots)
            plans[name] = job, Needs(camera.cpus, camera.machines)
            if url.kind == "file" and not config.ray and not (before and before.plans.get(name) == plans[name]):
                _check_recording(name, job)
        return cls(config, plans, pending)


def _check_recording(name: str, job: CameraJob) -> None:
    """A camera that is absent may return. A file that is absent, or is not video, is a mistake."""
    from faceocc_stream.media.source import open_camera

    if Path(job.url.path).is_fifo():  # opening it would wait for a writer, and eat its first bytes
        raise FaceoccError(f"camera {name}: {job.url} is a pipe, not a file")
    try:
        with open_camera(job.url, job.ffmpeg):
            pass
    except FaceoccError as error:
        raise FaceoccError(f"camera {name}: {error}") from None
