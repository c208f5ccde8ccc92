"""Confidence-oriented sampling (Lin and Tang, table 1 and 27 to 31), compiled by Numba."""

import heapq
import math
from typing import Literal

import numpy as np

from faceocc_stream.faces import FACE_SIZE, Face, Floats, Mask
from faceocc_stream.occlusion.fill import blend, predict, spread
from faceocc_stream.occlusion.prior import AROUND, CELL, FacePrior
from faceocc_stream.repair.local import References, compiled, neighbour, pattern_energy, references_of, weigh

CANDIDATES = 4
"""How many of the most believed reference patches propose a value."""


def recover(
    face: Face,
    visible: Mask,
    prior: FacePrior,
    *,
    model: Literal["global", "local", "both"] = "both",
    sweeps: int = 2,
    seed: int = 0,
) -> Face:
    """Fill the hidden pixels of `face`, most confident first. The others, and the dtype, stay as they are.

    `model` says which halves of the quality model judge a value. Sampling stops after `sweeps` cycles, or at the
    first that changes nothing.
    """
    if visible.all() or not visible.any():
        return blend(face, visible, prior.mean)
    expected, gain, offset = predict(face, visible, prior)
    values, expected = (face.astype(np.float32) - offset) / gain, (expected - offset) / gain
    subspace = prior.subspace
    seam = spread(values - expected, visible)
    start = spread(values, visible) if model == "local" else expected + seam
    # What the subspace misses at the rim of a gap goes on into the gap, so the global term should expect it there.
    mean = subspace.mean + seam if model == "both" else subspace.mean
    draws = np.random.default_rng(seed).random((sweeps, FACE_SIZE, FACE_SIZE))
    weights = float(model != "local"), float(model != "global")
    gaussian = mean, subspace.noise, subspace.factor
    sampled = sample(start, visible, gaussian, references_of(prior.patterns), weights, draws)
    return blend(face, visible, sampled * gain + offset)


@compiled(fastmath=True)
def sample(
    start: Floats,
    visible: Mask,
    gaussian: tuple[Floats, Floats, Floats],
    references: References,
    weights: tuple[float, float],
    draws: Floats,
) -> Floats:
    """Table 1 on a normalised face whose hidden pixels hold a first guess.

    `gaussian` is the subspace's mean, noise and factor, `weights` multiply E_g and E_l in (30), and `draws` has a
    uniform number for each cycle and pixel.
    """
    mean, noise, factor = gaussian
    values, confidence = start.copy(), visible.astype(np.float64)
    # In (29), what a pixel lacks in confidence is made up by its first guess.
    deviation = start - mean
    projection = deviation.ravel() @ factor
    parents = np.zeros_like(confidence)
    beliefs = np.empty(references[0].shape[2], np.float32)
    for cycle in range(len(draws)):
        waiting, changed = ~visible, False
        queue = [(0.0, 0, 0) for _ in range(0)]
        for row, column in zip(*np.nonzero(waiting)):  # noqa: B905
            parents[row, column] = _parent_confidence(confidence, row, column)
            queue.append((-parents[row, column], row, column))
        heapq.heapify(queue)
        while queue:
            _, row, column = heapq.heappop(queue)
            if not waiting[row, column]:
                continue  # an entry from before its parent confidence rose
            waiting[row, column] = False
            own = factor[row * FACE_SIZE + column]
            leverage, pull = np.float32(0), np.float32(0)
            for k in range(len(own)):
                leverage += own[k] * own[k]
                pull += own[k] * projection[k]
            g = (1 / noise[row, column] - leverage) / 2
            optimum = mean[row, column] + (pull - leverage * deviation[row, column]) / (2 * g)
            value, chance = _draw(values, row, column, optimum, g, references, beliefs, weights, draws[cycle])
            earned = parents[row, column] * chance
            if earned <= confidence[row, column]:
                continue
            values[row, column], confidence[row, column], changed = value, earned, True
            moved = np.float32(earned * value + (1 - earned) * start[row, column] - mean[row, column])
            for k in range(len(own)):
                projection[k] += own[k] * (moved - deviation[row, column])
            deviation[row, column] = moved
            for step in range(len(AROUND)):
                y, x = neighbour(row, column, step)
                if waiting[y, x]:
                    parents[y, x] = _parent_confidence(confidence, y, x)
                    heapq.heappush(queue, (-parents[y, x], y, x))
        if not changed:
            break
    return values


@compiled()
def _parent_confidence(confidence: Floats, row: int, column: int) -> float:
    total = 0.0
    for step in range(len(AROUND)):
        total += confidence[neighbour(row, column, step)]
    # Rounded, so that equal sums tie whatever the order of their terms, and the first pixel wins on every machine.
    fraction, exponent = math.frexp(total / len(AROUND))
    return math.ldexp(float(np.float32(fraction)), exponent)


@compiled()
def _draw(
    values: Floats,
    row: int,
    column: int,
    optimum: float,
    g: float,
    references: References,
    beliefs: Floats,
    weights: tuple[float, float],
    draws: Floats,
) -> tuple[float, float]:
    """Steps 3.c and 3.d: a value for one pixel, and its posterior (31).

    E_g(j) of (27) is `g * (s - optimum)^2` plus a constant.
    """
    if weights[1] == 0:
        return optimum, 1.0
    level = weigh(values, row, column, references, beliefs)
    candidates, energies = np.full(CANDIDATES + 1, optimum), np.full(CANDIDATES + 1, np.inf)
    left = beliefs.copy()
    for index in range(CANDIDATES + (weights[0] > 0)):
        if index < CANDIDATES:
            likeliest = left.argmax()
            left[likeliest] = -1
            candidates[index] = level + references[0][row // CELL, column // CELL, likeliest]
        local = pattern_energy(candidates[index] - level, row, column, references, beliefs)
        energies[index] = weights[0] * g * (candidates[index] - optimum) ** 2 + weights[1] * local
    chances = np.exp(energies.min() - energies)
    running = np.cumsum(chances)
    drawn = np.searchsorted(running, draws[row, column] * running[-1])
    return candidates[drawn], chances[drawn] / running[-1]
