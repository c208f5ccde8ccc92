"""Drives a pipeline over frames drawn on the spot, with the ORL faces enrolled."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from faceocc_stream import models
from faceocc_stream.demo import stage
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import coloured, crop, grey
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.media import orl
from faceocc_stream.settings.options import Recognition
from faceocc_stream.tracking.pipeline import Pipeline
from harness import fetch_models


@dataclass
class Shot:
    """Stands for a decoded frame of a grey or BGR picture."""

    pts: float
    picture: np.ndarray
    corrupt: bool = False

    @property
    def luma(self):
        return grey(self.picture)

    @property
    def colour(self):
        return coloured(self.picture)


@cache
def parts(profile="neural"):
    recognition = Recognition(profile=profile, models=fetch_models.find())
    return recognition, models.load_detector(recognition), models.load_encoder(recognition)


@cache
def face(person, number, profile="neural"):
    photo = orl.photos(person)[number]
    return crop(photo, find_faces(photo, parts(profile)[1])[0].warp)


@cache
def features(person, profile="neural"):
    """Photo 0 is never enrolled."""
    return [parts(profile)[2].enrol(face(person, number, profile)) for number in (1, 2, 3, 4)]


def recogniser(people, profile="neural", **options):
    made = Recogniser(parts(profile)[2], **options)
    for person in people:
        made.put(f"id{person}", f"s{person}", features(person, profile))
    return made


def pipeline(people, profile="neural", *, matcher=None, **options):
    recognition, detector, _ = parts(profile)
    return Pipeline("test", detector, matcher or recogniser(people, profile), recognition, **options)


@cache
def portrait(person):
    return orl.photos(person)[0]


def frame(*placed, scale=1.0):
    """The hall with each (person, x, y) in it, the last in front."""
    picture = stage.backdrop()
    for person, x, y in placed:
        stage.draw(picture, portrait(person), x, y, scale=scale)
    return picture


def feed(line, frames, start_s=0.0):
    return [event for step, luma in enumerate(frames) for event in line.process(Shot(start_s + step / stage.FPS, luma))]


def watch(line, frames):
    return feed(line, frames) + line.finish()


def stories(events):
    """For each track in order, the names that it was given and how it ended."""
    tracks = {}
    for event in events:
        story = tracks.setdefault(event.track, [])
        if event.type in ("identity.recognized", "track.ended"):
            story.append(getattr(event, "outcome", None) or event.person)
    return list(tracks.values())


def leafy(picture, step):
    """A grey picture in colour, behind green blotches that sway and hide a third of it."""
    field = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(picture.shape, np.float32), (0, 0), 6)
    covered = coloured(picture)
    covered[np.roll(field > 0.45 * field.std(), round(14 * np.sin(step / 4)), axis=1)] = (50, 140, 70)
    return covered
