"""More staged scenes: occluders that nothing was tuned on, before strangers whom the calibration has not seen."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.yardstick import Yardstick
from faceocc_stream.faces import Floats, Image

Layer = Callable[[int], tuple[Floats, Floats]]
"""For a frame's number, the occluder's grey levels and where it is."""
_Y, _X = np.mgrid[:270, :480].astype(np.float32)
LINGER_S, LINGER_FPS = 60, 5


def chain_link(rng: Generator, room: Image) -> Layer:
    """A fixed fence of bright diagonal wires."""
    wires = ((_X + _Y) % 26 < 5) | ((_X - _Y) % 26 < 5)
    return lambda _: (205 + 30 * np.sin(_X / 3) * np.sin(_Y / 5), wires)


def trellis(rng: Generator, room: Image) -> Layer:
    """Fixed slanted laths, as smooth as skin and of its shade."""
    return lambda _: (125 + 15 * np.sin(_X / 40), (_X + 0.6 * _Y) % 47 < 19)


def blinds(rng: Generator, room: Image) -> Layer:
    """Pale horizontal slats, which walking past uncovers little of."""
    return lambda _: (170 + 8 * (_Y % 19), _Y % 19 < 6.5)


def snow(rng: Generator, room: Image) -> Layer:
    """Large flakes, falling quickly."""
    flakes = cv2.dilate(
        (rng.random(_X.shape) < 0.004).astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 11))
    )
    return lambda number: (np.full_like(_X, 235), np.roll(flakes, (17 * number, 5 * number), (0, 1)))


def traffic(rng: Generator, room: Image) -> Layer:
    """Wide panels, printed with a photo, that pass the other way."""
    photo = cv2.cvtColor(room, cv2.COLOR_BGR2GRAY)[::-1]
    return lambda number: (np.roll(photo, -9 * number, 1), (_X + 9 * number) % 120 < 48)


OCCLUDERS = {"chain-link": chain_link, "trellis": trellis, "blinds": blinds, "snow": snow, "traffic": traffic}


def _stage(yardstick: Yardstick, name: str, seed: int, fps: int, frames: Callable[..., Iterator[Image]]) -> Path:
    """Render `frames(actors, truth, rng)` with the tuning cast, whose seeds 1 and 2 have strangers of their own."""
    scenes, video = yardstick.module("scenes"), yardstick.out / "unseen" / f"{name}.mp4"
    if not video.with_suffix(".json").exists():
        rng, truth = np.random.default_rng(seed), []
        actors = scenes.audition(yardstick.shared / "data", video.parent / "people", seed, True)
        rng.shuffle(actors)
        scenes.encode(video, frames(actors, truth, rng), fps, {"crf": "25"}, rng)
        video.with_suffix(".json").write_text(json.dumps(truth))
    return video


def behind(yardstick: Yardstick, name: str) -> Path:
    scenes = yardstick.module("scenes")

    def frames(actors: list[Any], truth: list[Any], rng: Generator) -> Iterator[Image]:
        layer = OCCLUDERS[name](rng, scenes.room(480, 270))

        def cover(frame: Image, number: int, *_: object) -> None:
            shade, where = layer(number)
            picture = cv2.cvtColor(cv2.convertScaleAbs(shade), cv2.COLOR_GRAY2BGR)
            scenes.paste(frame, picture, cv2.GaussianBlur(where.astype(np.float32), (0, 0), 0.7))

        return scenes.walk(actors, cover, truth, rng)

    return _stage(yardstick, name, 1 + list(OCCLUDERS).index(name) % 2, scenes.FPS, frames)


def lingering(yardstick: Yardstick) -> Path:
    """Each stranger sways, turns and changes light for a minute."""
    scenes = yardstick.module("scenes")

    def frames(actors: list[Any], truth: list[Any], rng: Generator) -> Iterator[Image]:
        room, length = scenes.room(240, 192), (LINGER_S + 3) * LINGER_FPS
        for turn, actor in enumerate(one for one in actors if not one.name):
            truth.append({"start": turn * length / LINGER_FPS, "person": None})
            pace = rng.uniform(0.03, 0.2, 6)
            for step in range(length):
                frame, wave = room.copy(), np.sin(pace * step)
                if step < LINGER_S * LINGER_FPS:
                    centre = np.array([120, 105]) + (35, 12) * wave[:2]
                    scenes.draw(
                        frame, actor, centre, 0.7 + 0.15 * wave[2], 12 * wave[3], 0.25 * wave[4], 0.9 + 0.2 * wave[5]
                    )
                yield frame

    return _stage(yardstick, "lingering", 2, LINGER_FPS, frames)
