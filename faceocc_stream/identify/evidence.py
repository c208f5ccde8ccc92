"""What a track's looks add up to. It travels with each look, so that recognisers keep no state.

A memory is one flat array: the sum of the probes, each entry's weight, the weight of each gap, and the count of looks.
"""

import numpy as np

from faceocc_stream.faces import Floats, unit
from faceocc_stream.identify.features import Probe
from faceocc_stream.identify.gaps import GAPS

FADE = 0.9
"""How much of their weight the earlier looks keep at each new one."""
_TAIL = len(GAPS) + 1


def remember(memory: Floats, probe: Probe, weight: float) -> Floats:
    gaps = np.arange(len(GAPS)) == probe.gap
    fresh = np.concatenate([probe.vector * weight, probe.known * weight, gaps * weight, [1]]).astype(np.float32)
    if memory.shape == fresh.shape:
        fresh[:-1] += FADE * memory[:-1]
        fresh[-1] += memory[-1]
    return fresh


def recall(memory: Floats) -> tuple[Floats, Floats]:
    """The mean probe, and which of its entries are known."""
    total, weight = memory[:-_TAIL].reshape(2, -1)
    return total / (weight + np.float32(1e-9)), weight > 0


def gap_shares(memory: Floats) -> Floats:
    shares: Floats = memory[-_TAIL:-1] / memory[-_TAIL:-1].sum()
    return shares


def looks(memory: Floats) -> int:
    return int(memory[-1])


def likeness(one: Floats, other: Floats) -> float:
    """The cosine between two memories, over the entries that both know."""
    (first, first_known), (second, second_known) = recall(one), recall(other)
    return float(unit(first * second_known) @ unit(second * first_known))
