"""More tuning scenes. In most, people walk towards the camera: a face grows threefold, turns and changes light."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.yardstick import Yardstick
from faceocc_stream.faces import Image

COVERS = {"approach": "", "approach-night": "night", "approach-railing": "railing", "approach-foliage": "foliage"}
WIDTH, HEIGHT = 320, 256
PASS_FRAMES, GAP_FRAMES = 40, 35
_Y, _X = np.mgrid[:250, :250].astype(np.float32)


def _posed(actor: Any, turn: complex, light: float, side_light: float) -> Any:
    """The actor with the head turned across and down, as a head of the usual shape would be, and lit anew."""
    x, y = (_X - actor.marks[2, 0]) / actor.eye_gap, (_Y - actor.marks[2, 1]) / actor.eye_gap
    depth = actor.eye_gap * (0.8 * np.exp(-(x * x / 1.4 + y * y / 4)) + 0.35 * np.exp(-(x * x + y * y) / 0.2))
    photo = cv2.remap(actor.photo, _X - turn.real * depth, _Y - turn.imag * depth, cv2.INTER_LINEAR)
    gain = light * np.exp(side_light * np.tanh(1.5 * x))
    return replace(actor, photo=cv2.convertScaleAbs(cv2.GaussianBlur(photo, (0, 0), 1.1) * gain[..., None] + 14))


def _walk(scenes: Any, actors: list[Any], truth: list[Any], rng: Generator) -> Iterator[Image]:
    room = cv2.convertScaleAbs(scenes.room(WIDTH, HEIGHT), alpha=0.6)
    for number, actor in enumerate(actors):
        truth.append({"start": number * (PASS_FRAMES + GAP_FRAMES) / scenes.FPS, "person": actor.name})
        far, near = rng.uniform(0.25, 0.33), rng.uniform(0.7, 1.0)
        begin, end = rng.uniform(120, 200), rng.uniform(80, 240)
        lights, phase, pace = rng.uniform(0.2, 0.65, 2), rng.uniform(0, 6.3, 5), rng.uniform(3, 8, 5)
        for along in np.linspace(0, 1, PASS_FRAMES):
            frame, wave = room.copy(), np.sin(phase + pace * along)
            scale = 1 / (1 / far + along * (1 / near - 1 / far))
            closer = (scale - far) / (near - far)
            sway = scale * np.array([9 * np.sin(phase[0] + 14 * along), 5 * np.sin(phase[1] + 28 * along)])
            centre = np.array([begin + closer * (end - begin), 90 + 60 * closer]) + sway
            turn = complex(0.42 * wave[2], 0.1 * wave[3] + 0.15 * closer)
            posed = _posed(actor, turn, float(np.interp(along, (0.3, 0.9), lights)), float(0.35 * wave[4]))
            scenes.draw(frame, posed, centre, scale, 6 * wave[0], 0, 1)
            yield frame
        yield from (room.copy() for _ in range(GAP_FRAMES))


def render(yardstick: Yardstick, name: str) -> Path:
    """CFP's tuning people, all enrolled from one other photo."""
    scenes, field, video = (
        yardstick.module("scenes"),
        yardstick.module("field"),
        yardstick.out / "tuning" / f"{name}.mp4",
    )
    if not video.with_suffix(".json").exists():
        index, truth = list(COVERS).index(name), []
        rng, people = np.random.default_rng(index), video.with_name(f"{name}-people")
        actors = []
        for folder in sorted(yardstick.shared.glob("data/cfp/tuning/*")):
            enrolled, seen = (field.portrait(cv2.imread(str(folder / f"frontal_{one}.jpg"))) for one in (1, 3 + index))
            scenes.enrol(people, folder.name, [enrolled])
            actors.append(scenes.cast(folder.name, seen))
        frames = field.covered(_walk(scenes, actors, truth, rng), scenes.FPS, field.OVERLAYS[COVERS[name]], rng)
        scenes.encode(video, frames, scenes.FPS, {"crf": "23"}, rng)
        video.with_suffix(".json").write_text(json.dumps(truth))
    return video


def profiles(yardstick: Yardstick) -> Path:
    """The same people, twice each, from the side."""
    scenes, video = yardstick.module("scenes"), yardstick.out / "tuning" / "profiles.mp4"
    if not video.with_suffix(".json").exists():
        rng, truth, photos = np.random.default_rng(5), [], yardstick.shared / "data/cfp/tuning"
        people = video.with_name("profiles-people")
        actors = yardstick.module("field").troupe(photos, "frontal_1.jpg", "profile_[23].jpg", people, 1000)
        scenes.encode(video, scenes.walk(actors, scenes.uncovered(rng), truth, rng), scenes.FPS, {"crf": "25"}, rng)
        video.with_suffix(".json").write_text(json.dumps(truth))
    return video
