"""What a camera asks of a recogniser, and the answer. Fields are arrays, strings and numbers only."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from faceocc_stream.faces import FACE_WIDTH, Face, Floats, Mask


@dataclass(frozen=True)
class Look:
    """One aligned face with its mask, from a canvas or from a good patch. Its hidden pixels are filled in."""

    face: Face
    visible: Mask
    turn: float = 0.0
    width: float = FACE_WIDTH
    """In the camera's pixels."""
    memory: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """`Match.memory` from the track's last look, which lets recognisers keep no state."""


@dataclass(frozen=True)
class Probe:
    vector: Floats
    known: Floats
    """1 for each entry of `vector` that counts, and 0 for each that is missing."""
    gap: int
    """Which row of an enrolled photo's features it is comparable with."""
    clarity: float
    """As `enhance` gives it."""
    turn: float = 0.0
    width: float = FACE_WIDTH
    strength: float | None = None
    """The length of the embedding, against a good photo's. It is less for a face that the network makes little of."""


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
    false_alarm: float = 1.0
    """The chance that an enrolled person's track, seen this well, matches this badly."""
    needed: float = 1.0
    """The least `false_match` that most enrolled people reach when they are seen this well."""
    continuity: float = 1.0
    """`evidence.sameness` of the new look and the track's earlier ones."""
    same_face: float = 1.0
    """For `evidence.sameness`: the recogniser's own scale of likeness."""
    quality: float = 1.0
    """`evidence.quality` of all the looks."""


class Matcher(Protocol):
    def match(self, look: Look) -> Match:
        """May raise `RecogniserUnavailable`."""
        ...
