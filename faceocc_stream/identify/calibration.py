"""Turns a similarity into chances: that a stranger would reach it, and that an enrolled person would not.

`fitting/calibration.py` fits them.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from scipy.special import ndtri

from faceocc_stream.faces import Floats
from faceocc_stream.identify import evidence
from faceocc_stream.identify.gaps import WORN

TABLE = Path(__file__).parent.parent / "data" / "calibration.json"
FEWEST_PEOPLE, FEWEST_IF_WORN = 100, 20
"""A smaller gallery is held to the threshold of one this size. Some faces draw several times their share of false
matches, and among a few people that neither averages out nor shows. A face in a mask or dark glasses cannot
wait for a better look, and gets the milder limit."""
SHRINKAGE = 4
"""How many people the fitted `usual` counts for, against the gallery's own."""
NEIGHBOURS_IN, FEWEST_NEIGHBOURS = 10, 6
"""A score is held against those of the most similar person in so many, and of at least so many people."""
PASS_LOOKS, MOST_TRIES = 8, 20
MOST = 0.5
"""In deviations below their mean: the score that seven in ten enrolled people reach."""


def traits(memory: Floats) -> Floats:
    """What a track's scores depend on: its share of each gap, its turn, and its lack of strength and of quality."""
    lacks = 1 - evidence.strength(memory), 1 - evidence.quality(memory)
    return np.array([*evidence.gap_shares(memory), evidence.sideways(memory), *lacks])


@dataclass(frozen=True)
class Normal:
    """A normal distribution of atanh(similarity), whose mean and deviation are linear in a track's `traits`."""

    centres: tuple[float, ...]
    spreads: tuple[float, ...]

    def at(self, traits: Floats) -> tuple[float, float]:
        return float(traits @ self.centres), float(traits @ self.spreads)


@dataclass(frozen=True)
class Calibration:
    strangers: Normal
    """Fitted to the upper tail of a stranger's best scores against one person."""
    enrolled: Normal
    """Fitted to the lower tail of people's scores against their own photo."""
    usual: float
    usual_spread: float
    """The mean and the deviation of a stranger's similarities."""
    same_face: float
    """Two runs of good looks at least this alike are of one face."""

    def chances(self, score: float, others: Floats, memory: Floats, photos: int = 1) -> tuple[float, float, float]:
        """A `Match`'s `false_match`, `false_alarm` and `needed`, given the scores against the `others` enrolled.

        A look that is like everyone, as when all were enrolled under one light, needs a higher score. So does one
        with fewer known entries. The mean of several `photos` has less noise, and so draws more look-alikes: with two,
        half as many again of the tuning strangers.
        """
        seen, known = traits(memory), float(evidence.recall(memory)[1].mean())
        (centre, spread), (own_centre, own_spread) = self.strangers.at(seen), self.enrolled.at(seen)
        spread /= math.sqrt(max(known, 1e-6))
        fewest = FEWEST_PEOPLE + seen[list(WORN)].sum() * (FEWEST_IF_WORN - FEWEST_PEOPLE)
        tries = max(len(others) + 1, fewest) * (2 - 1 / photos), evidence.looks(memory)
        level = math.atanh(max(min(score, 0.9999), -0.9999)) - lift(others, self.usual, self.usual_spread)
        return (
            false_match((level - centre) / spread, *tries),
            _above((own_centre - level) / own_spread),
            false_match((own_centre - MOST * own_spread - centre) / spread, *tries),
        )


def false_match(surprise: float, people: float, looks: int) -> float:
    """The chance that a stranger's track is `surprise` deviations up against any of `people`, at any of its looks.

    The tail is fitted to the best look of a short pass. A track that lingers has more tries, though ever weaker ones,
    because each only adds to a running mean.
    """
    tries = people * min(max(1, looks / PASS_LOOKS) ** 1.5, MOST_TRIES)
    return -math.expm1(tries * math.log1p(-min(_above(surprise), 1 - 1e-12)))


def _above(deviations: float) -> float:
    return 0.5 * math.erfc(deviations / math.sqrt(2))


def lift(others: Floats, usual: float, usual_spread: float) -> float:
    """By how much a look's best scores against other people exceed a stranger's usual ones.

    A face of a kind that the gallery is full of scores well against many. One of a rare kind scores well against few,
    and is no less likely to be taken for those, so the lift is never negative.
    """
    people = len(others)
    if not people:
        return 0.0
    count = max(min(people, FEWEST_NEIGHBOURS), people // NEIGHBOURS_IN)
    expected = usual + usual_spread * ndtri((people - np.arange(count) - 0.375) / (people + 0.25)).mean()  # Blom's
    excess = float(np.partition(others, -count)[-count:].mean() - expected)
    return max(excess, 0) * people / (people + SHRINKAGE)


def load_calibration(kind: str) -> Calibration:
    return msgspec.json.decode(TABLE.read_bytes(), type=dict[str, Calibration])[kind]
