"""The global half of Lin and Tang's quality model: a Gaussian subspace of faces (16 to 20)."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from faceocc_stream.faces import OVAL, Floats, Image

FIT_SIDE = 28
"""The resolution at which a face is fitted to the subspace. Twice that costs four times as much, for 0.1 dB."""
TRUST = 0.3
"""A pixel's weight in such a fit. Neighbouring pixels err together, so each is worth less than (17) says."""
MIN_CONTRAST = 2.0
"""In grey levels. A flatter picture is not stretched further, since it holds little but noise."""


def shrink(picture: Image, side: int) -> Floats:
    """`picture` as float32, averaged down to `side` x `side`."""
    picture = np.asarray(picture, np.float32)
    return picture if len(picture) == side else cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)


def enlarge(picture: Floats, side: int) -> Floats:
    return picture if len(picture) == side else cv2.resize(picture, (side, side), interpolation=cv2.INTER_LINEAR)


@dataclass(frozen=True, eq=False)
class Subspace:
    """`s = mean + x @ basis + e` (16), where x is standard normal and pixel j of e has variance `noise[j]`.

    Values are *normalised*: a whole face has mean 0 and variance 1 over the oval. All arrays are float32.
    """

    mean: Floats
    """(side, side)."""
    basis: Floats
    """(r, side, side), strongest first: the rows of the paper's W transposed."""
    noise: Floats
    """(side, side)."""

    @property
    def side(self) -> int:
        return len(self.mean)

    @cached_property
    def rows(self) -> Floats:
        return self.basis.reshape(len(self.basis), -1)

    def reduced(self, side: int, rank: int) -> "Subspace":
        """The model at a lower resolution, with all but `rank` directions counted as noise."""
        basis = np.stack([shrink(row, side) for row in self.basis])
        return Subspace(shrink(self.mean, side), basis[:rank], shrink(self.noise, side) + (basis[rank:] ** 2).sum(0))

    def tone(self, picture: Floats, weights: Floats) -> tuple[float, float]:
        """The gain and offset for which `(picture - offset) / gain` is normalised, judged by the weighted pixels."""
        share = (weights * self._oval).ravel() + 1e-9
        share /= share.sum()
        level = share @ picture.ravel()
        spread = share @ np.square(picture.ravel() - level)
        usual_level = share @ self.mean.ravel()
        usual_spread = share @ self._power.ravel() - usual_level**2
        gain = max(float(np.sqrt(spread / usual_spread)), MIN_CONTRAST)
        return gain, float(level - gain * usual_level)

    def latent(self, values: Floats, weights: Floats) -> Floats:
        """The likeliest x given normalised `values`. A pixel of weight w counts as having variance `noise / w`."""
        root = np.sqrt(weights / self.noise).ravel()
        scaled = self.rows * root
        precision = scaled @ scaled.T
        precision.flat[:: len(precision) + 1] += 1
        pull = scaled @ (root * (values - self.mean).ravel())
        latent: Floats = cho_solve(
            cho_factor(precision.astype(np.float64), check_finite=False), pull, check_finite=False
        )
        return latent.astype(np.float32)

    def render(self, latent: Floats) -> Floats:
        """The face for x. A short x sets only the strongest directions."""
        face: Floats = self.mean + (latent @ self.rows[: len(latent)]).reshape(self.mean.shape)
        return face

    @cached_property
    def factor(self) -> Floats:
        """F, (m, r), such that the paper's G (20) is `(diag(1 / noise) - F @ F.T) / 2`. G itself is never formed."""
        weighted = self.rows.astype(np.float64) / self.noise.ravel()
        root = cholesky(weighted @ self.rows.T + np.eye(len(weighted)), lower=True)
        return np.ascontiguousarray(solve_triangular(root, weighted, lower=True).T, np.float32)

    def times_g(self, deviation: Floats) -> Floats:
        """G times a picture, in O(mr)."""
        low_rank = self.factor @ (deviation.ravel() @ self.factor)
        product: Floats = (deviation / self.noise - low_rank.reshape(deviation.shape)) / 2
        return product

    def energy(self, values: Floats) -> float:
        """E_g (20) of a normalised face."""
        return float(np.vdot(values - self.mean, self.times_g(values - self.mean)))

    @cached_property
    def _oval(self) -> Floats:
        return shrink(OVAL, self.side)

    @cached_property
    def _power(self) -> Floats:
        """Each pixel's mean square over all faces. The first two directions are tone, which normalising removes."""
        power: Floats = self.mean**2 + self.noise + (self.basis[2:] ** 2).sum(0)
        return power
