"""Renders a clip in which portraits walk past a camera, behind a railing or in the open."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import cv2
import numpy as np

from faceocc_stream.faces import Image

WIDTH, HEIGHT, FPS = 480, 270, 15
PASS_FRAMES, GAP_FRAMES = 42, 12


def backdrop() -> Image:
    """An empty hall."""
    hall = np.tile(np.linspace(150, 95, HEIGHT)[:, None], (1, WIDTH)).astype(np.uint8)
    hall[215:] = 70
    for left, shade in ((40, 190), (205, 120), (370, 190)):
        cv2.rectangle(hall, (left, 30), (left + 70, 214 if shade < 150 else 120), [shade], cv2.FILLED)
    return cv2.GaussianBlur(hall, (0, 0), 1.5)


def draw(frame: Image, photo: Image, x: float, y: float, *, scale: float = 1.0, roll: float = 0.0) -> None:
    """Paint a close portrait into a grey frame, centred on (x, y) and with shoulders. `roll` is in degrees."""
    height, width = photo.shape
    shoulders = (x, y + 1.1 * scale * height), (2.0 * scale * width, 1.35 * scale * height), 0
    cv2.ellipse(frame, shoulders, [55], cv2.FILLED, cv2.LINE_AA)
    rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    outline = np.clip(12 * (1 - (np.abs(rows) ** 2.6 + np.abs(columns) ** 2.6) ** 0.4), 0, 1).astype(np.float32)
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), roll, scale)
    warp[:, 2] += x - width / 2, y - height / 2
    head, alpha = (cv2.warpAffine(layer, warp, frame.shape[::-1]) for layer in (photo, outline))
    frame[:] = cv2.blendLinear(head, frame, alpha, 1 - alpha)


def railing(frame: Image) -> Image:
    """Put fixed bars, which hide two fifths of the picture, in front of a frame."""
    across = np.arange(frame.shape[1]) % 35
    frame[:, across < 14] = 45 + 3 * (7 - np.abs(across[across < 14] - 6))
    return frame


def walk(photos: Sequence[Image]) -> Iterator[Image]:
    """Frames in which each portrait in turn crosses the hall."""
    hall = backdrop()
    for photo in photos:
        for step in range(PASS_FRAMES + GAP_FRAMES):
            frame, along = hall.copy(), step / PASS_FRAMES
            place = -60 + along * (WIDTH + 120), 125 + 4 * np.sin(13 * along)
            draw(frame, photo, *place, scale=0.9 + 0.15 * along, roll=4 * np.sin(8 * along))
            yield frame


def record(path: Path, frames: Iterable[Image]) -> None:
    """Write grey frames as H.264, with a little sensor noise and a keyframe every second."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "crf": "22", "bf": "0", "g": str(FPS), "threads": "1"}
        stream = container.add_stream("libx264", FPS, options, width=WIDTH, height=HEIGHT)
        grain = rng.normal(0, 2, (2 * HEIGHT, WIDTH)).astype(np.int16)
        for frame in frames:
            noisy: Image = cv2.add(frame, grain[rng.integers(HEIGHT) :][:HEIGHT], dtype=cv2.CV_8U)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, format="gray")))
        container.mux(stream.encode())


def write_gallery(folder: Path, people: dict[str, list[Image]]) -> None:
    """Save photos as `folder/<name>/<number>.png`, ready to enrol."""
    for name, photos in people.items():
        (folder / name).mkdir(parents=True)
        for number, photo in enumerate(photos, 1):
            cv2.imencode(".png", photo)[1].tofile(folder / name / f"{number}.png")
