"""The local half of Lin and Tang's quality model (21 to 26), compiled by Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from faceocc_stream.faces import FACE_SIZE, Floats
from faceocc_stream.occlusion.prior import AROUND, CELL, Patterns

References = tuple[Floats, Floats, Floats, Floats]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: object) -> Callable[[Function], Function]:
    """Numba's `njit`, which keeps its machine code on disk if there is anywhere to write it."""

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:
            return cast(Function, njit(**options)(function))

    return decorate


def references_of(patterns: Patterns) -> References:
    """`patterns` as the compiled loops take them: centres, surrounds, 1 / sigma_l^2, and the log of each weight."""
    weights = np.log(patterns.shares) - len(AROUND) / 2 * np.log(patterns.variances)
    surrounds = np.ascontiguousarray(patterns.surrounds.swapaxes(2, 3))
    return patterns.centres, surrounds, 0.5 / patterns.variances, weights


@compiled(inline="always")
def neighbour(row: int, column: int, step: int) -> tuple[int, int]:
    """A pixel of the patch around (row, column). Edge pixels repeat past the border."""
    return min(max(row + AROUND[step, 0], 0), FACE_SIZE - 1), min(max(column + AROUND[step, 1], 0), FACE_SIZE - 1)


@compiled(fastmath=True)
def weigh(values: Floats, row: int, column: int, references: References, beliefs: Floats) -> float:
    """Set `beliefs` to (23) for one pixel. Returns the mean of its surroundings, which the references lack."""
    _, surrounds, sharpness, weights = references
    y, x = row // CELL, column // CELL
    level = np.float32(0)
    for step in range(len(AROUND)):
        level += values[neighbour(row, column, step)]
    level /= np.float32(len(AROUND))
    beliefs[:] = 0
    for step in range(len(AROUND)):
        value = values[neighbour(row, column, step)] - level
        for k in range(len(beliefs)):
            beliefs[k] += (value - surrounds[y, x, step, k]) ** 2
    for k in range(len(beliefs)):
        beliefs[k] = weights[y, x, k] - beliefs[k] * sharpness[y, x, k]
    top, total = beliefs.max(), np.float32(0)
    for k in range(len(beliefs)):
        beliefs[k] = np.exp(beliefs[k] - top)
        total += beliefs[k]
    beliefs /= total
    return float(level)


@compiled(fastmath=True)
def pattern_energy(centre: float, row: int, column: int, references: References, beliefs: Floats) -> float:
    """`-log phi` (22) for a pixel that is `centre` above the mean of its surroundings."""
    centres, _, sharpness, _ = references
    y, x = row // CELL, column // CELL
    phi = 1e-12
    for k in range(len(beliefs)):
        if beliefs[k] > 1e-7:
            phi += beliefs[k] * np.exp(-((centre - centres[y, x, k]) ** 2) * sharpness[y, x, k])
    return float(-np.log(phi))


@compiled()
def _energies(values: Floats, references: References) -> Floats:
    energies, beliefs = np.empty_like(values), np.empty(references[0].shape[2], np.float32)
    for row in range(FACE_SIZE):
        for column in range(FACE_SIZE):
            level = weigh(values, row, column, references, beliefs)
            energies[row, column] = pattern_energy(values[row, column] - level, row, column, references, beliefs)
    return energies


def local_energies(values: Floats, patterns: Patterns) -> Floats:
    """Each pixel's term of E_l (26), for a normalised face."""
    energies: Floats = _energies(np.ascontiguousarray(values, np.float32), references_of(patterns))
    return energies
