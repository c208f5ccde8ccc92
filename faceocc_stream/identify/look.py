"""What a camera asks of a recogniser, and the answer. Fields are arrays, strings and numbers only."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from faceocc_stream.faces import Face, Floats, Mask


@dataclass(frozen=True)
class Look:
    """One aligned face with its mask, from a canvas or from a good patch."""

    face: Face
    visible: Mask
    memory: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """`Match.memory` from the track's last look, which lets recognisers keep no state."""


@dataclass(frozen=True)
class Match:
    """The enrolled person who best explains a track's looks. With nobody enrolled, `person_id` is empty."""

    person_id: str
    person: str
    score: float
    """Similarity to that person, at most 1."""
    false_match: float
    """The chance that a stranger's track matches anyone in the gallery this well."""
    memory: Floats
    continuity: float = 1.0
    """How like the track's earlier looks the new one is, at most 1."""


class Matcher(Protocol):
    def match(self, look: Look) -> Match:
        """May raise `RecogniserUnavailable`."""
        ...
