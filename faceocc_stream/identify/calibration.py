"""Turns a similarity into the chance that a stranger's track would reach it. `fitting/calibration.py` fits it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceocc_stream.faces import Floats
from faceocc_stream.settings.options import Recognition

TABLE = Path(__file__).parent.parent / "data" / "calibration.json"
FEWEST_PEOPLE = 20
"""A smaller gallery is held to the threshold of one this size. Some faces draw several times their share of false
matches, and among a few people that neither averages out nor shows."""
CAUTION = 1.5
"""The fit is mostly to people with one photo. Against people with two, tuning strangers match this much more often."""
SHRINKAGE = 4
"""How many people the fitted `usual` counts for, against the gallery's own."""
PASS_LOOKS, MOST_TRIES = 8, 20


@dataclass(frozen=True)
class Calibration:
    """For one stranger and one person, the upper tail of atanh(similarity) is a normal one, for each gap."""

    centres: tuple[float, ...]
    spreads: tuple[float, ...]
    usual: float
    """A stranger's mean similarity."""
    same_face: float
    """Two runs of looks at least this alike are of one face."""

    def surprise(self, score: float, others: Floats, shares: Floats, known: float) -> float:
        """By how many spreads a score exceeds a stranger's, given the look's scores against the `others` enrolled.

        A look that is like everyone, as when all were enrolled under one light, needs a higher score. So does one
        with fewer `known` entries (0 to 1). `shares` weighs the gaps.
        """
        centre, spread = (float(shares[: len(one)] @ np.array(one)) for one in (self.centres, self.spreads))
        centre += lift(others, self.usual)
        return (math.atanh(max(min(score, 0.9999), -0.9999)) - centre) * math.sqrt(known) / spread

    def false_match(self, surprise: float, people: int, looks: int) -> float:
        """The chance that a stranger's track surprises this much against any of `people`, at any of its looks.

        The tail is fitted to the best look of a short pass. A track that lingers has more tries, though ever weaker
        ones, because each only adds to a running mean.
        """
        tries = CAUTION * max(people, FEWEST_PEOPLE) * min(max(1, looks / PASS_LOOKS) ** 1.5, MOST_TRIES)
        single = 0.5 * math.erfc(surprise / math.sqrt(2))
        return -math.expm1(tries * math.log1p(-min(single, 1 - 1e-12)))


def lift(others: Floats, usual: float) -> float:
    """By how much a look's scores against other people exceed a stranger's usual ones."""
    return max(0.0, float(others.sum()) - usual * len(others)) / (len(others) + SHRINKAGE)


def load_calibration(kind: str) -> Calibration:
    return Calibration(**json.loads(TABLE.read_text())[kind])


def kind_of(recognition: Recognition) -> str:
    """The `Encoder.kind` that these settings lead to."""
    return "pixels" if recognition.profile == "classic" else "plain" if recognition.embedder else "sface"
