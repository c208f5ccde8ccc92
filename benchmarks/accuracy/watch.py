"""Runs the pipeline over a scene, and notes what other galleries and settings would have made of each look."""

import os
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.yardstick import truth_of
from faceocc_stream import models
from faceocc_stream.cli._files import read_gallery
from faceocc_stream.identify.features import Encoder
from faceocc_stream.identify.look import Look, Match
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.media.decode import read_file
from faceocc_stream.settings.options import Recognition, Stages
from faceocc_stream.store.changes import Changes
from faceocc_stream.tracking.pipeline import Pipeline

SMALL_GALLERIES = (1, 10)


@dataclass
class Watched:
    events: list[dict[str, Any]] = field(default_factory=list)
    chances: dict[int, list[float]] = field(default_factory=dict)
    """By the gallery's size (0 for all of it), each judged stranger's least `false_match`."""
    shortlist_changes: int = 0
    """Passes in which SRC on the whole gallery would have given other names, from the same looks."""


class Audit:
    """A matcher that also asks an unabridged recogniser and, about strangers, small galleries drawn for each."""

    def __init__(self, encoder: Encoder, recognition: Recognition, gallery: Changes) -> None:
        self._encoder, self._recognition, self._gallery = encoder, recognition, gallery
        self._rng = np.random.default_rng(0)
        self.product, self._unabridged = self._recogniser(gallery), self._recogniser(gallery, shortlist=10**6)
        self._asked: dict[int, Recogniser] = {}
        self._least: dict[int, float] = {}
        self._names: tuple[set[str], set[str]] = set(), set()
        self.watched = Watched(chances=defaultdict(list))

    def _recogniser(self, gallery: Changes, **options: int) -> Recogniser:
        recogniser = Recogniser(self._encoder, **options)
        gallery.apply(recogniser)
        return recogniser

    def begin_pass(self, *, stranger: bool) -> None:
        self.watched.shortlist_changes += self._names[0] != self._names[1]
        self._names = set(), set()
        for size, chance in self._least.items():
            self.watched.chances[size].append(chance)
        self._least, self._asked = {}, {0: self.product} if stranger else {}
        for size in SMALL_GALLERIES if stranger else ():
            people = [self._gallery.people[one] for one in self._rng.permutation(len(self._gallery.people))[:size]]
            self._asked[size] = self._recogniser(replace(self._gallery, people=people))

    def match(self, look: Look) -> Match:
        evidence = self._encoder.probe(look), look.memory
        for size, recogniser in self._asked.items():
            self._least[size] = min(self._least.get(size, 1.0), recogniser.weigh(*evidence).false_match)
        both = [recogniser.weigh(*evidence) for recogniser in (self.product, self._unabridged)]
        for names, one in zip(self._names, both, strict=True):
            if one.false_match <= self._recognition.false_match_rate:
                names.add(one.person_id)
        return both[0]


def watch(
    video: Path,
    data: Path,
    *,
    profile: str = "neural",
    stages: Stages | None = None,
    absent: frozenset[str] = frozenset(),
) -> Watched:
    """With `stages`, the strangers' passes are skipped, and nothing is audited. The `absent` are not enrolled."""
    recognition = Recognition(profile=profile, models=Path(os.environ["FACEOCC_MODELS"]))
    encoder, truth = models.load_encoder(recognition), truth_of(video)
    gallery = read_gallery(data, encoder)
    gallery = replace(gallery, people=[one for one in gallery.people if one.name not in absent])
    audit, skipping = Audit(encoder, recognition, gallery), stages and not all(one["person"] for one in truth)
    matcher = audit.product if stages else audit
    pipeline = Pipeline(video.stem, models.load_detector(recognition), matcher, recognition, stages=stages)
    events, turn = [], -1
    with read_file(video) as recording:
        for frame in recording:
            if turn + 1 < len(truth) and frame.pts + 1e-3 >= truth[turn + 1]["start"]:
                turn += 1
                events += pipeline.finish() if skipping else []
                audit.begin_pass(stranger=not truth[turn]["person"])
            if truth[turn]["person"] or not skipping:
                events += pipeline.process(frame)
    events += pipeline.finish()
    audit.begin_pass(stranger=False)
    audit.watched.events = [event.model_dump(mode="json") for event in events]
    return audit.watched
