"""Fit how well strangers score: `python -m fitting.calibration SCENES DATA`.

SCENES holds staged scenes of the tuning cast at seed 0, with their ground truth, and their gallery in `people`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, astuple
from pathlib import Path

import click
import cv2
import numpy as np
from scipy.stats import norm

from faceocc_stream import models
from faceocc_stream.detect.detectors import Detector
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import Face, Floats, crop, share
from faceocc_stream.identify import evidence
from faceocc_stream.identify.calibration import TABLE, Calibration, lift
from faceocc_stream.identify.features import Encoder, NeuralEncoder
from faceocc_stream.identify.look import Look, Match
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.media.decode import read_file
from faceocc_stream.settings.options import Recognition
from faceocc_stream.tracking.pipeline import Pipeline

Pass = tuple[str | None, list[Look]]
Run = tuple[int, list[tuple[Floats, float]]]
"""A gap, and for each look under it the scores and the share of entries known."""
TAIL = (0.95, 0.9995)
"""A normal distribution is laid through these quantiles."""
SAME_FACE_CHANCE = 1e-7
"""How often two people may be taken for one face that was lost and has returned. It is set far down, because two
faces before one camera are more alike than a face and a photo."""


class Collector:
    """A matcher that names nobody, and is always close enough to it that the pipeline keeps looking."""

    def __init__(self) -> None:
        self.looks: list[Look] = []

    def match(self, look: Look) -> Match:
        self.looks.append(look)
        return Match("", "", 0.0, 0.25, np.ones(8, np.float32))


def passes(video: Path, detector: Detector, recognition: Recognition) -> list[Pass]:
    truth = json.loads(video.with_suffix(".json").read_text())
    starts, found = [one["start"] for one in truth], [(one["person"], list[Look]()) for one in truth]
    collector = Collector()
    pipeline = Pipeline(video.stem, detector, collector, recognition)
    with read_file(video) as recording:
        for frame in recording:
            collector.looks = found[np.searchsorted(starts, frame.pts + 1e-3) - 1][1]
            pipeline.process(frame)
    return found


def faces_in(paths: Iterable[Path], detector: Detector) -> list[Face]:
    photos = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(paths))
    return [crop(photo, found[0].warp) for photo in photos if (found := find_faces(photo, detector))]


def impostor_runs(encoder: Encoder, people: dict[str, list[Face]], scene: list[Pass]) -> list[Run]:
    """Each pass's similarities to everyone else, split by the gap that its looks mostly had at the time."""
    recogniser, runs = Recogniser(encoder, Recognition()), []
    for name, faces in people.items():
        recogniser.put(name, name, [encoder.enrol(face) for face in faces])
    for person, looks in scene:
        others, memory = [row for row, name in enumerate(people) if name != person], np.zeros(0)
        by_gap = defaultdict(list)
        for look in looks:
            memory = recogniser.weigh(encoder.probe(look.face, look.visible), share(look.visible), memory).memory
            known = float(evidence.recall(memory)[1].mean())
            by_gap[int(evidence.gap_shares(memory).argmax())].append((recogniser.scores(memory, others), known))
        runs += by_gap.items()
    return runs


def fit(runs: list[Run]) -> Calibration:
    """For each gap, the normal distribution that has the upper tail of each pass's best scores."""
    usual = float(np.mean([scores.mean() for _, looks in runs for scores, _ in looks]))
    best = defaultdict(list)
    for gap, looks in runs:
        lifted = [(np.arctanh(scores) - lift(scores, usual)) * np.sqrt(known) for scores, known in looks]
        best[gap].append(np.max(lifted, axis=0))
    lines = [np.polyfit(norm.ppf(TAIL), np.quantile(np.concatenate(best[gap]), TAIL), 1) for gap in sorted(best)]
    spreads, centres = np.round(lines, 4).T.tolist()
    same_face = float(np.tanh(centres[0] + spreads[0] * norm.isf(SAME_FACE_CHANCE)))
    return Calibration(tuple(centres), tuple(spreads), round(usual, 4), round(same_face, 3))


def studio_runs(encoder: Encoder, folder: Path, detector: Detector) -> list[Run]:
    """Strangers' pixels agree far better under one camera and light, as Pointing'04's are, than in the wild."""
    people, scene = {}, []
    for person in sorted(folder.iterdir()):
        people[person.name] = faces_in(person.glob("series1_*_pan+0.jpg"), detector)
        faces = faces_in(person.glob("*_pan+0.jpg"), detector)
        scene += [(person.name, [Look(face, np.ones(face.shape, bool))]) for face in faces]
    return impostor_runs(encoder, people, scene)


@click.command(help=__doc__)
@click.argument("scenes", type=click.Path(exists=True, path_type=Path))
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", "folder", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
def main(scenes: Path, data: Path, folder: Path | None) -> None:
    neural, classic = Recognition(models=folder), Recognition(profile="classic")
    detector = models.load_detector(neural)
    people = {one.name: faces_in(one.iterdir(), detector) for one in sorted((scenes / "people").iterdir())}
    # More people make more pairs, and so a surer tail. These are the tuning strangers whom the scenes leave out.
    singles = [one for one in sorted(data.glob("lfw/tuning/*_1.jpg")) if one.name[:-6] not in people]
    people |= {one.name: faces_in([one], detector) for number, one in enumerate(singles) if number % 3}
    people = {name: faces for name, faces in people.items() if faces}
    watched = [passes(video, detector, neural) for video in sorted(scenes.glob("*.mp4"))]
    pixels = models.load_encoder(classic)
    # Another network cannot be measured here. SFace without its cohort stands in, as the weakest of the family.
    plain = NeuralEncoder(models.locate(models.SFACE, folder), "", arcface=False, cohort=False)
    everyone = [one for scene in watched for one in scene]
    table = {
        one.kind: fit(impostor_runs(one, people, everyone)) for one in (models.load_encoder(neural), plain, pixels)
    }
    wild, studio = table["pixels"], fit(studio_runs(pixels, data / "pointing04", models.load_detector(classic)))
    table["pixels"] = Calibration(*map(max, astuple(wild), astuple(studio)))
    TABLE.write_text(json.dumps({kind: asdict(one) for kind, one in table.items()}, indent=1) + "\n")


if __name__ == "__main__":
    main()
