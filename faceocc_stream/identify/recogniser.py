"""Matches looks against the gallery: a shortlist by similarity, then SRC, then calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faceocc_stream.faces import Floats, unit
from faceocc_stream.identify import evidence
from faceocc_stream.identify.features import Encoder
from faceocc_stream.identify.look import Look, Match, Probe
from faceocc_stream.identify.sparse import represent

SHORTLIST = 12
"""How many people SRC chooses among."""
UNDECIDED = 0.25
"""A `false_match` too high for any setting, and too low to speak against the person."""
ATOMS = 6
"""How many of each one's photos it is given: those nearest the probe."""
DECISIVE, ALONE = 0.002, 5
"""A look that is decisive by itself replaces the earlier ones, which only held it back. Its chance counts so many times
over, because it is one more way for a stranger to match."""
PHOTO_CLARITY = 0.73
"""Of a photo that enrolment accepts, as a rule."""
RIVALRY = 0.75
"""Nobody is named if the runner-up explains more than this share of what the winner does."""


class Recogniser:
    def __init__(self, encoder: Encoder, *, shortlist: int = SHORTLIST) -> None:
        self._encoder, self._shortlist = encoder, shortlist
        self._calibration = encoder.calibration
        self._rows: dict[str, int] = {}
        self._people: list[tuple[str, str, Floats]] = []  # id, name, and features by photo, gap and entry
        self._means: Floats = np.zeros((0, 0, 0), np.float32)  # by gap, person and entry, with room to grow

    def put(self, person_id: str, name: str, features: Sequence[Floats]) -> None:
        """Add or replace one person, given `Encoder.enrol` of each of their photos."""
        self.remove(person_id)
        if not len(features):
            return
        photos, row = np.array(features, np.float32), len(self._people)
        if row == self._means.shape[1]:
            grown = np.zeros((photos.shape[1], 2 * row + 1, photos.shape[2]), np.float32)
            self._means = np.concatenate([self._means, grown[:, row:]], axis=1) if row else grown
        self._means[:, row] = unit(photos.mean(axis=0))
        self._rows[person_id] = row
        self._people.append((person_id, name, photos))

    def features_of(self, name: str) -> list[Floats]:
        return next((list(photos) for _, own, photos in self._people if own == name), [])

    def remove(self, person_id: str) -> None:
        row = self._rows.pop(person_id, None)
        if row is None:
            return
        last, moved = len(self._people) - 1, self._people.pop()
        if row != last:
            self._people[row], self._rows[moved[0]], self._means[:, row] = moved, row, self._means[:, last]
        self._means[:, last] = 0

    def match(self, look: Look) -> Match:
        return self.weigh(self._encoder.probe(look), look.memory)

    def compare(self, features: Floats, clarity: float = PHOTO_CLARITY, turn: float = 0.0) -> Match:
        """`match` for an uncovered photo, given its `Encoder.enrol`."""
        return self.weigh(Probe(features[0], np.ones_like(features[0]), 0, clarity, turn), np.zeros(0))

    def scores(self, memory: Floats, rows: Sequence[int]) -> Floats:
        """The similarity of a track's looks to some people's mean photos, by their places in the gallery."""
        vector, known = evidence.recall(memory)
        means = evidence.gap_shares(memory)[: len(self._means)] @ self._means[:, rows].swapaxes(0, 1)
        similarities: Floats = unit(means * known) @ unit(vector)
        return similarities

    def weigh(self, probe: Probe, earlier: Floats) -> Match:
        """Judge the `earlier` looks with one more."""
        alone = evidence.remember(np.zeros(0), probe)
        if earlier.shape != alone.shape:
            return self._judge(alone)
        match = self._judge(evidence.remember(earlier, probe))
        if match.false_match > DECISIVE / ALONE:
            alone[-1] = evidence.looks(match.memory)
            single = self._judge(alone)
            if ALONE * single.false_match < min(DECISIVE, match.false_match):
                match = replace(single, false_match=ALONE * single.false_match)
        return replace(match, continuity=evidence.sameness(earlier, alone, match.same_face))

    def _judge(self, memory: Floats) -> Match:
        same_face = self._calibration.same_face
        if not self._people:
            needed = self._calibration.chances(0.0, np.zeros(0), memory)[2]
            return Match("", "", 0.0, 1.0, memory, 0.0, needed, same_face=same_face)
        vector, known = evidence.recall(memory)
        shares = evidence.gap_shares(memory)[: len(self._means)]
        rough = self._means[shares.argmax(), : len(self._people)] @ unit(vector)
        rows = np.argpartition(-rough, min(self._shortlist, len(rough)) - 1)[: self._shortlist]
        atoms = []
        for row in rows:
            photos = shares @ self._people[row][2]
            atoms.append(photos[np.argsort(-(photos @ vector))[:ATOMS]])
        labels = np.repeat(rows, [len(photos) for photos in atoms])
        tolerance = 0.2 if self._encoder.kind == "pixels" else None  # an occluder spoils a few pixels, or all entries
        sparse = represent(np.concatenate(atoms), labels, vector, visible=known, tolerance=tolerance)

        score = float(self.scores(memory, [sparse.best])[0])
        person_id, name, photos = self._people[sparse.best]
        others = np.delete(rough, sparse.best)
        false_match, false_alarm, needed = self._calibration.chances(score, others, memory, len(photos))
        explained = 1 - np.sort(sparse.residuals)[:2] ** 2
        if len(explained) == 2 and explained[1] > RIVALRY * explained[0]:
            false_match = max(false_match, UNDECIDED)
        scales = {"same_face": same_face, "quality": evidence.quality(memory)}
        return Match(person_id, name, score, false_match, memory, false_alarm, needed, **scales)
