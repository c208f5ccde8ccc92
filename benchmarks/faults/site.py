"""What every part starts from."""

import subprocess
from pathlib import Path
from typing import Any, TypeAlias

from faceocc_stream.demo import stage
from faceocc_stream.media import orl
from harness.servers import faceocc, ffmpeg

Result: TypeAlias = tuple[dict[str, Any], bool]
"""The figures, and whether they keep the promise."""


class Site:
    """A data folder with two people enrolled, and a small clip in which they and a stranger pass."""

    def __init__(self, folder: Path, scale: float = 1.0) -> None:
        self.folder, self.scale = folder, scale
        self.data, self.clip = folder / "data", folder / "door.mp4"
        stage.write_gallery(folder / "people", {"Ada": orl.photos(5)[1:5], "Bob": orl.photos(21)[1:5]})
        stage.record(self.clip, stage.walk([orl.photos(person)[0] for person in (5, 21, 30)]))
        faceocc("enroll", "--data", self.data, folder / "people", check=True)

    def full_hd(self) -> Path:
        """The same clip, in the middle of a 1080p25 picture with a sensor's noise, at 3 Mbit/s."""
        path, picture = self.folder / "1080p.mp4", "pad=1920:1080:720:405:gray,fps=25,noise=c0s=6:c0f=t"
        encoding = "-c:v", "libx264", "-preset", "superfast", "-b:v", "3M", "-g", 50, "-bf", 0, "-refs", 3
        subprocess.run(ffmpeg("-y", "-i", self.clip, "-vf", picture, *encoding, path), check=True)
        return path
