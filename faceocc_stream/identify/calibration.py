"""Turns a similarity into the chance that a stranger's track would reach it. `fitting/calibration.py` fits it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceocc_stream.faces import Floats
from faceocc_stream.options import Recognition

TABLE = Path(__file__).parent.parent / "data" / "calibration.json"


@dataclass(frozen=True)
class Calibration:
    """For one stranger and one person, the upper tail of atanh(similarity) is a normal one, for each gap."""

    centres: tuple[float, ...]
    spreads: tuple[float, ...]
    same_face: float
    """Two runs of looks at least this alike are of one face."""

    def surprise(self, score: float, shares: Floats, known: float) -> float:
        """By how many spreads a score exceeds a stranger's. Fewer `known` entries (0 to 1) widen the spread."""
        centre, spread = (float(shares[: len(one)] @ np.array(one)) for one in (self.centres, self.spreads))
        return (math.atanh(max(min(score, 0.9999), -0.9999)) - centre) * math.sqrt(known) / spread

    def false_match(self, surprise: float, people: int, looks: int) -> float:
        """The chance that a stranger's track surprises this much against any of `people`, at any of its looks.

        Each look is a further try, but a weaker one than the last, because it only adds to a running mean.
        """
        single = 0.5 * math.erfc(surprise / math.sqrt(2))
        return -math.expm1(people * tries(looks) * math.log1p(-min(single, 1 - 1e-12)))


def tries(looks: int) -> float:
    return 1.5 + looks / 4


def load_calibration(kind: str) -> Calibration:
    return Calibration(**json.loads(TABLE.read_text())[kind])


def kind_of(recognition: Recognition) -> str:
    """The `Encoder.kind` that these settings lead to."""
    return "pixels" if recognition.profile == "classic" else "arcface" if recognition.embedder else "sface"
