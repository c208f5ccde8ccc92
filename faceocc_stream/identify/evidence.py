"""What a track's looks add up to. It travels with each look, so that recognisers keep no state.

A memory is one flat array. It holds the weighted sums of the probes, of their known entries, of their gaps, of their
strength, of their quality and of their turn; then the count of looks.
"""

import numpy as np

from faceocc_stream.faces import FACE_WIDTH, Floats, side_on, unit
from faceocc_stream.identify.gaps import GAPS
from faceocc_stream.identify.look import Probe

FADE = 0.9
"""How much of their weight the earlier looks keep at each new one that is as good. A poorer one takes less."""
STEEPNESS = 6
"""A look weighs its quality to this power, so that one close look outweighs any number of distant blurs."""
PROFILE_LOSS = 0.4
"""The share of its quality that a face loses in profile."""
SIZE_SHARE = 0.3
"""How far a look's quality goes by its size, and not by its clarity, which hard light can flatter."""
GOOD_PAIR = 0.5
"""The product of two looks' qualities, above which they are as alike as two looks at one face get."""
LEAST_STRENGTH, STRENGTH_GAIN = 0.5, 0.65
"""Where a probe's strength is not known, it is taken from its quality by this line."""
_TAIL = len(GAPS) + 4


def remember(memory: Floats, probe: Probe) -> Floats:
    sideways = side_on(probe.turn)
    size = min(1, probe.width / FACE_WIDTH)
    worth = max(probe.clarity ** (1 - SIZE_SHARE) * size**SIZE_SHARE * (1 - PROFILE_LOSS * sideways), 0.05)
    force = probe.strength or LEAST_STRENGTH + STRENGTH_GAIN * worth
    gaps = np.arange(len(GAPS)) == probe.gap
    fresh = np.concatenate([probe.vector, probe.known, gaps, [force, worth, sideways, 0]], dtype=np.float32)
    fresh *= worth**STEEPNESS
    fresh[-1] = 1
    if memory.shape == fresh.shape:
        fresh[:-1] += FADE ** min(1, (worth / quality(memory)) ** STEEPNESS) * memory[:-1]
        fresh[-1] += memory[-1]
    return fresh


def recall(memory: Floats) -> tuple[Floats, Floats]:
    """The mean probe, and which of its entries are known."""
    total, weight = memory[:-_TAIL].reshape(2, -1)
    return total / (weight + np.float32(1e-20)), weight > 0


def gap_shares(memory: Floats) -> Floats:
    return _means(memory)[:-3]


def strength(memory: Floats) -> float:
    return float(_means(memory)[-3])


def quality(memory: Floats) -> float:
    """From 0 to 1, by the looks' clarity, size and turn. A good frontal look has about 0.8."""
    return float(_means(memory)[-2])


def sideways(memory: Floats) -> float:
    """0 for looks from the front, and 1 for profiles."""
    return float(_means(memory)[-1])


def looks(memory: Floats) -> int:
    return int(memory[-1])


def likeness(one: Floats, other: Floats) -> float:
    """The cosine between two memories, over the entries that both know."""
    (first, first_known), (second, second_known) = recall(one), recall(other)
    return float(unit(first * second_known) @ unit(second * first_known))


def sameness(one: Floats, other: Floats, same_face: float) -> float:
    """At least 1 if two memories are as alike as those of one face would be, at their qualities.

    `same_face` is the likeness that is asked of good looks. Poor ones cannot reach it, and are excused in part.
    """
    excuse = 1 - min(1, quality(one) * quality(other) / GOOD_PAIR)
    return likeness(one, other) / same_face + excuse


def _means(memory: Floats) -> Floats:
    means: Floats = memory[-_TAIL:-1] / memory[-_TAIL:-4].sum()
    return means
