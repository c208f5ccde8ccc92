"""Measures a face network that the user brings: which input range it takes, and how it scores people."""

from dataclasses import dataclass

import numpy as np

from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import WHOLE, Face, Floats, unit
from faceocc_stream.identify.calibration import Calibration, Normal
from faceocc_stream.identify.enhance import enhance
from faceocc_stream.identify.features import Embedder
from faceocc_stream.identify.gaps import GAPS

RANGES = ((-1.0, 1.0), (0.0, 255.0), (0.0, 1.0))
"""Black and white, as face networks take them."""
RANGE_PEOPLE = 10
"""Enough to tell the right range from a wrong one."""
MIN_SEPARATION = 5.0
"""In strangers' deviations: how far one person's photos must score above two people's. SFace gets about 10."""
SAME_SITTING = 1.7
"""The measured photos are from one sitting, which parts people this much better than photos from different days do."""
HIDDEN_SPREAD = 1.2
"""Strangers' scores spread this much wider when part of their faces is hidden."""


@dataclass(frozen=True)
class Measurement:
    """Of atanh(similarity), for a network that is given pixels from `black` to `white`."""

    black: float
    white: float
    strangers: float
    spread: float
    own: float

    @property
    def separation(self) -> float:
        return (self.own - self.strangers) / self.spread


def measure(embed: Embedder, people: list[list[Face]]) -> Measurement:
    """`people` each have the same number of aligned faces. A `FaceoccError` says why the network will not do."""
    faces = [[enhance(face, WHOLE)[0] for face in own] for own in people]
    trials = (_scores(embed, faces[:RANGE_PEOPLE], *ends) for ends in RANGES)
    best = max(trials, key=lambda trial: trial.separation)
    whole = _scores(embed, faces, best.black, best.white)
    if whole.separation < MIN_SEPARATION:
        raise FaceoccError(
            f"it cannot tell people apart: one person's photos score {whole.separation:.1f} deviations above "
            f"strangers', and {MIN_SEPARATION:g} are needed. It must take an aligned RGB face, and give an embedding"
        )
    return whole


def calibrate(measured: Measurement, sface: Calibration) -> Calibration:
    """Thresholds from the network's own scores. Only how scores fall with a look's quality is taken from SFace."""
    gaps, usual = len(GAPS), measured.strangers
    rest = (0.0,) * (len(sface.strangers.centres) - gaps)
    strangers = Normal((usual,) * gaps + rest, (HIDDEN_SPREAD * measured.spread,) * gaps + rest)
    scale = (measured.own - usual) / SAME_SITTING / sface.enrolled.centres[0]
    centres, spreads = (scale * np.array(one) for one in (sface.enrolled.centres, sface.enrolled.spreads))
    centres[:gaps] += usual
    same_face = float(np.tanh(usual + np.arctanh(sface.same_face) * measured.spread / sface.strangers.spreads[0]))
    enrolled = Normal(tuple(centres.tolist()), tuple(spreads.tolist()))
    return Calibration(strangers, enrolled, float(np.tanh(usual)), measured.spread, same_face)


def _scores(embed: Embedder, people: list[list[Face]], black: float, white: float) -> Measurement:
    with np.errstate(all="ignore"):  # a wrong range can overflow a network
        vectors: Floats = np.nan_to_num([unit(embed(face, black, white)) for own in people for face in own])
    labels = np.repeat(np.arange(len(people)), len(people[0]))
    first, second = np.triu_indices(len(labels), 1)
    scores = np.arctanh((vectors @ vectors.T)[first, second].clip(-0.9999, 0.9999))
    own, others = scores[labels[first] == labels[second]], scores[labels[first] != labels[second]]
    return Measurement(black, white, float(others.mean()), float(others.std()) + 1e-3, float(np.median(own)))
