"""A small version of `make accuracy`, on the demo's faces, which nothing was fitted or calibrated on."""

import numpy as np
import pytest

from faceocc_stream.demo import stage
from faceocc_stream.settings.options import Stages
from tests.watching import pipeline, portrait, stories, watch

pytestmark = pytest.mark.usefixtures("models")
ENROLLED, STRANGERS = range(1, 13), range(25, 33)


def lattice(picture, width=10):
    rows, columns = np.indices(picture.shape)
    picture[((rows + columns) % 34 < width) | ((rows - columns) % 34 < width)] = 215
    return picture


def heard(people, cover, profile="neural", **stages):
    line = pipeline(ENROLLED, profile, stages=Stages(**stages))
    passes = (watch(line, map(cover, stage.walk([portrait(person)]))) for person in people)
    return [[word for story in stories(events) for word in story[:-1]] for events in passes]


def right(names):
    return sum(words == [f"s{person}"] for person, words in zip(ENROLLED, names, strict=True))


@pytest.mark.parametrize(
    ("cover", "profile", "least"),
    [(stage.railing, "neural", 12), (lattice, "neural", 11), (stage.railing, "classic", 5)],
)
def test_the_enrolled_are_named_once_and_strangers_never(cover, profile, least):
    names = heard(ENROLLED, cover, profile)
    assert right(names) >= least
    assert sum(map(len, names)) == right(names)
    assert not any(heard(STRANGERS, cover, profile))


def test_without_masks_the_occluder_hides_people():
    def dense(picture):
        return lattice(picture, 12)

    assert right(heard(ENROLLED, dense, occlusion_detection=False)) < 10 <= right(heard(ENROLLED, dense))
