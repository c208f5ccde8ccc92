"""Aligns a patch to a template by Lucas-Kanade (Hu et al., equations 1 to 3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from faceocc_stream.faces import Floats, Image, Mask, Warp, compose, invert, similarity

IDENTITY = similarity(1, 0)
BACKWARD = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
SETTLED_PIXELS, LONGEST_STEP = 0.04, 1.5
"""In a level's pixels. The linear model of (2) holds for about one."""


@dataclass(frozen=True)
class Alignment:
    warp: Warp
    """From the template's pixels to the patch's."""
    agreement: float
    """The correlation of the two pictures' details where they overlap, at most 1. Shading does not count."""
    overlap: float
    """How many of the template's pixels both pictures show."""


def align(
    patch: Image,
    visible: Mask | Floats,
    template: Image,
    known: Mask | Floats,
    *,
    warp: Warp = IDENTITY,
    levels: Sequence[int] = (2, 1, 0),
    iterations: int = 10,
    stiffness: float = 0.0,
) -> Alignment:
    """Refine the similarity `warp` so that `patch`, seen through it, is `template` times a gain plus an offset.

    The two grey pictures may differ in size. `visible` and `known` weigh their pixels from 0 to 1, and pixels that
    fit badly lose weight too. Each of `levels` halves the pictures that many times. `stiffness` holds the result
    near `warp`, which steadies it when the overlap is small: it is 1 over the square of the error, in pixels, that
    is expected of `warp`.

    The steps are equation 2 in its inverse compositional form, which takes the template's gradient once.
    """
    start = warp
    for level in levels:
        shrink = 2**level
        down = similarity(1 / shrink, (0.5 / shrink - 0.5) * (1 + 1j))
        up = invert(down)
        moving, fixed = _shrunk(patch, visible, shrink), _shrunk(template, known, shrink)
        small, small_start = (compose(down, compose(one, up)) for one in (warp, start))
        small = _descend(moving, fixed, small, small_start, iterations, stiffness * shrink**2)
        warp = compose(up, compose(small, down))
    seen, weight = _overlay(moving, fixed, small)
    return Alignment(warp, _agreement(seen, fixed[0], weight), float(weight.sum()) * shrink**2)


def blur_known(picture: Floats, weight: Floats, sigma: float) -> Floats:
    """A Gaussian blur that ignores pixels of no weight, and so reaches a little way into the holes."""
    total, weights = (cv2.GaussianBlur(one, (0, 0), sigma) for one in (picture * weight, weight))
    blurred: Floats = total / (weights + np.float32(1e-6))
    return blurred


def _shrunk(picture: Image, weight: Mask | Floats, shrink: int) -> tuple[Floats, Floats]:
    """A smaller, smoothed picture into which no hidden pixel has bled, and its weights."""
    weight = weight.astype(np.float32, copy=False)
    total: Floats = picture.astype(np.float32, copy=False) * weight
    if shrink > 1:
        total, weight = (
            cv2.resize(one, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA) for one in (total, weight)
        )
    return blur_known(total / (weight + np.float32(1e-6)), weight, 0.6), weight * weight


def _overlay(moving: tuple[Floats, Floats], fixed: tuple[Floats, Floats], warp: Warp) -> tuple[Floats, Floats]:
    size = fixed[0].shape[::-1]
    seen = cv2.warpAffine(moving[0], warp, size, flags=BACKWARD, borderMode=cv2.BORDER_REPLICATE)
    return seen, cv2.warpAffine(moving[1], warp, size, flags=BACKWARD) * fixed[1]


@cache
def _grid(height: int, width: int) -> tuple[Floats, Floats, complex, float]:
    """Coordinates about the centre in units of a typical radius, so that all four parameters are in pixels."""
    centre, radius = complex(width - 1, height - 1) / 2, (width + height) / 6
    y, x = np.mgrid[:height, :width].astype(np.float32)
    return (x - centre.real) / radius, (y - centre.imag) / radius, centre, radius


def _descend(
    moving: tuple[Floats, Floats],
    fixed: tuple[Floats, Floats],
    warp: Warp,
    start: Warp,
    iterations: int,
    stiffness: float,
) -> Warp:
    template = fixed[0]
    x, y, centre, radius = _grid(*template.shape)
    along, down = (cv2.Sobel(template, cv2.CV_32F, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    # The steepest-descent pictures for scale, roll, x and y; then two more, which absorb gain and offset.
    basis = np.array([along * x + down * y, down * x - along * y, along, down, template - 128, np.ones_like(x)])
    basis = basis.reshape(6, -1)
    trust, variance = np.float32(1), 100.0
    for _ in range(iterations):
        seen, weight = (one.ravel() for one in _overlay(moving, fixed, warp))
        area = float(weight.sum())
        if area < 12:
            break
        weighted = basis * (weight * trust)
        hessian, gradient = (weighted @ basis.T).astype(np.float64), (weighted @ seen).astype(np.float64)
        # Neighbouring residuals are far from independent, so a pixel counts for a sixteenth against the stiffness.
        hold = 16 * stiffness * variance + 1e-3
        hessian[range(4), range(4)] += hold
        gradient[:4] += hold * _parameters(compose(invert(start), warp), centre, radius)
        solved, fit = cv2.solve(hessian, gradient[:, None], flags=cv2.DECOMP_CHOLESKY)
        if not solved or fit[4, 0] < 0.1:
            break
        step = fit[:4, 0] / fit[4, 0]
        step /= max(1, np.abs(step).max() / LONGEST_STEP)
        turn = 1 + complex(step[0], step[1]) / radius
        warp = compose(warp, invert(similarity(turn, complex(step[2], step[3]) + centre - turn * centre)))
        if np.abs(step).max() < SETTLED_PIXELS:
            break
        error = np.abs(seen - fit[:, 0].astype(np.float32) @ basis)
        variance = (1.25 * float(error @ weight) / area) ** 2 + 1
        trust = 1 / (1 + error * error / np.float32(4 * variance))
    return warp


def _parameters(warp: Warp, centre: complex, radius: float) -> Floats:
    turn = complex(warp[0, 0], warp[1, 0])
    shift = turn * centre + complex(warp[0, 2], warp[1, 2]) - centre
    return np.array([(turn.real - 1) * radius, turn.imag * radius, shift.real, shift.imag])


def _agreement(first: Floats, second: Floats, weight: Floats) -> float:
    sigma = sum(weight.shape) / 45
    one, other = ((picture - blur_known(picture, weight, sigma)).ravel() for picture in (first, second))
    weighted = one * weight.ravel()
    return float(weighted @ other) / float(np.sqrt((weighted @ one) * ((other * weight.ravel()) @ other)) + 1e-3)
