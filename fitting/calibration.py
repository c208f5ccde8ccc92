"""Fit how strangers and enrolled people score: `python -m fitting.calibration DATA`.

It renders the tuning scenes, runs the pipeline over them, and scores each track against everyone of its cast.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import click
import cv2
import msgspec
import numpy as np
from scipy.stats import norm
from sklearn.linear_model import PoissonRegressor
from tqdm import tqdm

from benchmarks.accuracy import approach
from benchmarks.yardstick import Yardstick, people_of, truth_of
from faceocc_stream import models
from faceocc_stream.detect.detectors import Detector
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import WHOLE, Face, Floats, crop
from faceocc_stream.identify import evidence
from faceocc_stream.identify.calibration import TABLE, Calibration, Normal, lift, traits
from faceocc_stream.identify.features import Encoder
from faceocc_stream.identify.gaps import GAPS
from faceocc_stream.identify.look import Look, Match, Probe
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.identify.verdict import FALSE_ALARM_RATE, Weighing
from faceocc_stream.media.decode import read_file
from faceocc_stream.settings.options import Recognition
from faceocc_stream.tracking.pipeline import Pipeline
from harness.needs import ROOT

SCENES = ("clear", "carried", "railing", "foliage", "mask", "sunglasses", "one-photo", "profile")
TAIL = (0.99, 0.9999)
"""A normal distribution is laid through these quantiles of strangers' best scores."""
COUNTED_CHANCE = 1e-3
"""Scores this rare are still common enough to be counted by trait."""
SAME_FACE_CHANCE = 1e-7
"""How often two people may be taken for one face that was lost and has returned. It is set far down, because two
faces before one camera are more alike than a face and a photo."""
SAME_PHOTO = 0.9
"""A few of the research sets' photos are there twice. A track that scores this well is of its enrolled photo."""
FAIR_QUALITY = 0.5
"""No poorer track is ever called unknown, so the enrolled people's spread is fitted on the others."""


@dataclass(frozen=True)
class Run:
    """One track, after each of its looks. Scores are atanh(similarity)."""

    traits: Floats
    others: Floats
    """By look and person."""
    known: Floats
    own: Floats | None


class Collector:
    """A matcher with an empty gallery, and a witness that keeps each track's looks with their probes."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._nobody = encoder, Recogniser(encoder)
        self._last: tuple[Look, Probe]
        self.tracks: dict[str, list[tuple[float, Look, Probe]]] = defaultdict(list)

    def match(self, look: Look) -> Match:
        self._last = look, self._encoder.probe(look)
        return self._nobody.weigh(self._last[1], look.memory)

    def witness(self, track: str, weighing: Weighing) -> None:
        self.tracks[track].append((weighing.now_s, *self._last))


def watch(video: Path, recognition: Recognition) -> list[tuple[str | None, list[Look], list[Probe]]]:
    """Whom each track shows, and its looks. Nobody is named or called unknown, so the pipeline keeps looking."""
    truth, collector = truth_of(video), Collector(models.load_encoder(recognition))
    never = recognition.model_copy(update={"false_match_rate": -1.0})
    pipeline = Pipeline(video.stem, models.load_detector(recognition), collector, never, witness=collector.witness)
    with read_file(video) as recording:
        for frame in recording:
            pipeline.process(frame)
    starts, columns = [one["start"] for one in truth], (zip(*track, strict=True) for track in collector.tracks.values())
    return [
        (truth[np.searchsorted(starts, times[0] + 1e-3) - 1]["person"], list(looks), list(probes))
        for times, looks, probes in columns
    ]


def faces_in(paths: Iterable[Path], detector: Detector) -> list[Face]:
    photos = (cv2.imread(str(path)) for path in sorted(paths))
    return [crop(photo, found[0].warp) for photo in photos if (found := find_faces(photo, detector))]


def enrolled(encoder: Encoder, people: dict[str, list[Face]]) -> Recogniser:
    recogniser = Recogniser(encoder)
    for name, faces in people.items():
        recogniser.put(name, name, [encoder.enrol(face) for face in faces])
    return recogniser


def run_of(recogniser: Recogniser, names: list[str], person: str | None, probes: Iterable[Probe]) -> Run:
    memories = [np.zeros(0)]
    for probe in probes:
        memories.append(evidence.remember(memories[-1], probe))
    scores = np.array([recogniser.scores(memory, range(len(names))) for memory in memories[1:]]).clip(-0.999, 0.999)
    own = np.array([name == person for name in names])
    fair = own.any() and scores[:, own].max() < SAME_PHOTO
    known = np.array([evidence.recall(memory)[1].mean() for memory in memories[1:]])
    seen = np.array([traits(memory) for memory in memories[1:]])
    return Run(seen, np.arctanh(scores[:, ~own]), known, np.arctanh(scores[:, own][:, 0]) if fair else None)


def regress(seen: Floats, values: Floats) -> Floats:
    """Least squares on the traits. A gap that is seldom seen stays near the others.

    Pixels have no strength of their own, so that trait only repeats their quality.
    """
    spread = np.eye(seen.shape[1])[: len(GAPS)] - (np.arange(seen.shape[1]) < len(GAPS)) / len(GAPS)
    return np.linalg.lstsq(np.vstack([seen, spread]), np.concatenate([values, np.zeros(len(GAPS))]), rcond=1e-4)[0]


def fit_strangers(runs: list[Run], usual: float, usual_spread: float) -> Normal:
    """The middle and width of each look's scores by its traits, then stretched to the tail of each pass's best."""
    # Only a look's best score can be a false match, and that one is held against the rest.
    lifts = [[lift(np.sort(np.tanh(look))[:-1], usual, usual_spread) for look in run.others] for run in runs]
    lifted = [run.others - np.array(own)[:, None] for run, own in zip(runs, lifts, strict=True)]
    seen, root = np.concatenate([run.traits for run in runs]), np.sqrt(np.concatenate([run.known for run in runs]))
    middle, upper = np.concatenate([np.quantile(one, (0.5, 0.95), axis=1) for one in lifted], axis=1)
    centres, spreads = regress(seen, middle), regress(seen, (upper - middle) * root / norm.ppf(0.95))
    best = [
        ((one.T - run.traits @ centres) * np.sqrt(run.known) / (run.traits @ spreads)).max(axis=1)
        for one, run in zip(lifted, runs, strict=True)
    ]
    stretch, shift = np.polyfit(norm.ppf(TAIL), np.quantile(np.concatenate(best), TAIL), 1)
    # The tail is heavier for some traits than the width shows. Here each track counts alike, whatever its gallery.
    level, last = norm.isf(COUNTED_CHANCE), np.array([run.traits[-1] for run in runs])
    excess = [np.mean((one - shift) / stretch > level) / COUNTED_CHANCE for one in best]
    logarithms = PoissonRegressor(alpha=1e-3, fit_intercept=False, max_iter=1000).fit(last, excess).coef_
    centres = centres + shift * spreads + logarithms * stretch * np.mean(last @ spreads) / level
    return _normal(centres, stretch * spreads)


def fit_enrolled(runs: list[Run], usual: float, usual_spread: float) -> Normal:
    """The mean of people's own scores by their traits, and one spread that has the lower tail of each track's last."""
    own = [
        (run.traits, run.own - [lift(np.tanh(look), usual, usual_spread) for look in run.others])
        for run in runs
        if run.own is not None
    ]
    centres = regress(*(np.concatenate(column) for column in zip(*own, strict=True)))
    errors = [scores[-1] - seen[-1] @ centres for seen, scores in own if 1 - seen[-1, -1] >= FAIR_QUALITY]
    spread = np.quantile(errors, FALSE_ALARM_RATE) / norm.ppf(FALSE_ALARM_RATE)
    return _normal(centres, spread * (np.arange(len(centres)) < len(GAPS)))


def _normal(centres: Floats, spreads: Floats) -> Normal:
    return Normal(tuple(centres.astype(float).round(4).tolist()), tuple(spreads.astype(float).round(4).tolist()))


def fit(runs: list[Run]) -> Calibration:
    usual = float(np.mean([np.tanh(run.others).mean() for run in runs]))
    usual_spread = float(np.mean([np.tanh(run.others).std(axis=1).mean() for run in runs]))
    strangers = fit_strangers(runs, usual, usual_spread)
    same_face = float(np.tanh(strangers.centres[0] + strangers.spreads[0] * norm.isf(SAME_FACE_CHANCE)))
    own = fit_enrolled(runs, usual, usual_spread)
    return Calibration(strangers, own, round(usual, 4), round(usual_spread, 4), round(same_face, 3))


def fit_pixels(wild: list[Run], encoder: Encoder, folder: Path, detector: Detector) -> Calibration:
    """Pixels agree far better under one camera and light, as Pointing'04's are, than in the wild.

    So strangers are held to the worse of the two. The enrolled are fitted in the studio, as only there are they named.
    """
    people = {one.name: faces_in(one.glob("series1_*_pan+0.jpg"), detector) for one in sorted(folder.iterdir())}
    recogniser, names = enrolled(encoder, people), list(people)
    runs = [
        run_of(recogniser, names, name, [encoder.probe(Look(face, WHOLE))])
        for name in names
        for face in faces_in((folder / name).glob("series2_*_pan+0.jpg"), detector)
    ]
    others, own = np.concatenate([run.others[0] for run in runs]), [run.own[0] for run in runs if run.own is not None]
    fitted, gaps = fit(wild), np.arange(wild[0].traits.shape[1]) < len(GAPS)
    centres, spreads = (np.array(one) for one in (fitted.strangers.centres, fitted.strangers.spreads))
    (centre, spread), usual = fitted.strangers.at(runs[0].traits[0]), float(np.tanh(others).mean())
    strangers = _normal(centres + gaps * max(0, others.mean() - centre), spreads * max(1, others.std() / spread))
    studio = _normal(gaps * np.mean(own), gaps * np.std(own))
    return replace(fitted, strangers=strangers, enrolled=studio, usual=round(max(fitted.usual, usual), 4))


def save(table: dict[str, Calibration]) -> None:
    TABLE.write_bytes(msgspec.json.format(msgspec.json.encode(table), indent=1) + b"\n")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", "folder", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
@click.option("--scenes", default=ROOT / "build" / "scenes", type=click.Path(path_type=Path))
def main(data: Path, folder: Path | None, scenes: Path) -> None:
    neural, classic, yardstick = (
        Recognition(models=folder),
        Recognition(profile="classic"),
        Yardstick(data.parent, scenes),
    )
    detector, sface, pixels = models.load_detector(neural), models.load_encoder(neural), models.load_encoder(classic)
    videos = [yardstick.scene(name, tuning=True) for name in SCENES]
    videos += [approach.render(yardstick, name) for name in approach.COVERS] + [approach.profiles(yardstick)]
    runs: dict[str, list[Run]] = defaultdict(list)
    for video in tqdm(videos, disable=None):
        people = {one.name: faces_in(one.iterdir(), detector) for one in sorted(people_of(video).iterdir())}
        if people_of(video).name == "people":
            # More people make more pairs, and so a surer tail. The scenes leave these tuning strangers out.
            singles = [one for one in sorted(data.glob("lfw/tuning/*_1.jpg")) if one.name[:-6] not in people]
            people |= {one.name: faces_in([one], detector) for number, one in enumerate(singles) if number % 3}
        people = {name: faces for name, faces in people.items() if faces}
        by_sface, by_pixels = enrolled(sface, people), enrolled(pixels, people)
        for person, looks, probes in watch(video, neural):
            runs["sface"].append(run_of(by_sface, list(people), person, probes))
            runs["pixels"].append(run_of(by_pixels, list(people), person, map(pixels.probe, looks)))
    studio = data / "pointing04", models.load_detector(classic)
    save({"sface": fit(runs["sface"]), "pixels": fit_pixels(runs["pixels"], pixels, *studio)})


if __name__ == "__main__":
    main()
