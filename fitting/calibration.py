"""Fit how well strangers score: `python -m fitting.calibration SCENES DATA`.

SCENES holds staged scenes of the tuning cast, each a video with its ground truth, and their gallery in `people`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import click
import cv2
import numpy as np
from scipy.stats import norm

from faceocc_stream import models
from faceocc_stream.faces import Face, Floats, crop, share
from faceocc_stream.identify import memory as memories
from faceocc_stream.identify.calibration import TABLE
from faceocc_stream.identify.features import Encoder, NeuralEncoder
from faceocc_stream.identify.look import Look, Match
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.ingest.decode import read_file
from faceocc_stream.ingest.detect import Detector
from faceocc_stream.ingest.stills import find_faces
from faceocc_stream.options import Recognition
from faceocc_stream.pipeline import Pipeline

Pass = tuple[str | None, list[Look]]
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


def impostor_scores(encoder: Encoder, people: dict[str, list[Face]], scene: list[Pass]) -> dict[int, Floats]:
    """For each gap, the best atanh(similarity) that each pass reaches against each other person."""
    recogniser, scores = Recogniser(encoder, Recognition()), defaultdict(list)
    for name, faces in people.items():
        recogniser.put(name, name, [encoder.enrol(face) for face in faces])
    for person, looks in scene:
        others, memory, best = [row for row, name in enumerate(people) if name != person], np.zeros(0), {}
        for look in looks:
            memory = recogniser.weigh(encoder.probe(look.face, look.visible), share(look.visible), memory).memory
            gap, known = int(memories.gap_shares(memory).argmax()), memories.recall(memory)[1].mean()
            best[gap] = np.maximum(best.get(gap, -1), np.arctanh(recogniser.scores(memory, others)) * np.sqrt(known))
        for gap, row in best.items():
            scores[gap].append(row)
    return {gap: np.concatenate(rows) for gap, rows in scores.items()}


def tail(scores: Floats) -> tuple[float, float]:
    """The centre and spread of the normal distribution that has these scores' upper tail."""
    spread, centre = np.polyfit(norm.ppf(TAIL), np.quantile(scores, TAIL), 1)
    return round(float(centre), 4), round(float(spread), 4)


def entry(tails: list[tuple[float, float]]) -> dict[str, object]:
    centres, spreads = zip(*tails, strict=True)
    same_face = float(np.tanh(centres[0] + spreads[0] * norm.isf(SAME_FACE_CHANCE)))
    return {"centres": centres, "spreads": spreads, "same_face": round(same_face, 3)}


def pooled(results: list[dict[int, Floats]]) -> list[tuple[float, float]]:
    gaps = sorted({gap for result in results for gap in result})
    return [tail(np.concatenate([result[gap] for result in results if gap in result])) for gap in gaps]


def studio_tail(encoder: Encoder, folder: Path, detector: Detector) -> tuple[float, float]:
    """Strangers' pixels agree far better under one camera and light, as Pointing'04's are, than in the wild."""
    people, scene = {}, []
    for person in sorted(folder.iterdir()):
        people[person.name] = faces_in(person.glob("series1_*_pan+0.jpg"), detector)
        faces = faces_in(person.glob("*_pan+0.jpg"), detector)
        scene += [(person.name, [Look(face, np.ones(face.shape, bool))]) for face in faces]
    return tail(impostor_scores(encoder, people, scene)[0])


@click.command(help=__doc__)
@click.argument("scenes", type=click.Path(exists=True, path_type=Path))
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", "folder", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
def main(scenes: Path, data: Path, folder: Path | None) -> None:
    neural, classic = Recognition(models=folder), Recognition(profile="classic")
    detector = models.load_detector(neural)
    people = {one.name: faces_in(one.iterdir(), detector) for one in sorted((scenes / "people").iterdir())}
    watched = [passes(video, detector, neural) for video in sorted(scenes.glob("*.mp4"))]
    pixels = models.load_encoder(classic)
    # Another network cannot be measured here. SFace without its cohort stands in, as the weakest of the family.
    plain = NeuralEncoder(models.locate(models.SFACE, folder), "", arcface=False, cohort=False)
    tails = {
        encoder.kind: pooled([impostor_scores(encoder, people, scene) for scene in watched])
        for encoder in (models.load_encoder(neural), plain, pixels)
    }
    studio = studio_tail(pixels, data / "pointing04", models.load_detector(classic))
    tails["pixels"] = [(max(tails["pixels"][0][0], studio[0]), max(tails["pixels"][0][1], studio[1]))]
    TABLE.write_text(json.dumps({kind: entry(one) for kind, one in tails.items()}, indent=1) + "\n")


if __name__ == "__main__":
    main()
