"""Empty 1080p scenes that defeat a naive motion gate."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.yardstick import Yardstick
from faceocc_stream.faces import Image

SECONDS, FPS = 30, 25
Effect = Callable[[int], Image]


def busy(room: Image, rng: Generator) -> Effect:
    """Leaves of every shade sway over the whole picture."""
    field = cv2.resize(rng.normal(size=(36, 64)), room.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    leaves = cv2.resize(rng.integers(20, 230, (54, 96, 3), np.uint8), room.shape[1::-1])

    def frame(number: int) -> Image:
        sway = int(12 * np.sin(number / 8)), int(30 * np.sin(number / 11))
        return cv2.copyTo(np.roll(leaves, sway, (0, 1)), np.roll(field > 0.2, sway, (0, 1)).view(np.uint8), room.copy())

    return frame


def rain(room: Image, rng: Generator) -> Effect:
    def frame(number: int) -> Image:
        tops = rng.integers(0, room.shape[1::-1], (2500, 1, 2))
        return cv2.polylines(
            room.copy(), list(np.hstack([tops, tops + np.array([5, 40])]).astype(np.int32)), False, (220,) * 3, 2
        )

    return frame


def lighting(room: Image, rng: Generator) -> Effect:
    """Clouds drift over, and a lamp goes on and off."""
    clouds = cv2.resize(
        rng.uniform(0.55, 1, (4, 6)).astype(np.float32), room.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )

    def frame(number: int) -> Image:
        light = np.roll(clouds, 12 * number, 1) * (1.2 if number // 60 % 2 else 0.7)
        return cv2.multiply(room, cv2.merge([light] * 3), dtype=cv2.CV_8U)

    return frame


EFFECTS = {effect.__name__: effect for effect in (busy, rain, lighting)}


def render(yardstick: Yardstick, name: str) -> Path:
    scenes, video, rng = yardstick.module("scenes"), yardstick.out / f"{name}.mp4", np.random.default_rng(0)
    if not video.with_suffix(".json").exists():
        effect = EFFECTS[name](scenes.room(1920, 1080), rng)
        scenes.encode(video, map(effect, range(SECONDS * FPS)), FPS, {"b": "3M"}, rng)
        video.with_suffix(".json").write_text("[]")
    return video
