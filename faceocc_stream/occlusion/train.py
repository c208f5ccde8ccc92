"""Fits the face prior to aligned faces."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import CENTRE, FACE_SIZE, OVAL, Face, Floats, crop, similarity
from faceocc_stream.occlusion.prior import AROUND, CELL, CELLS, RADIUS, FacePrior, Patterns
from faceocc_stream.occlusion.subspace import MIN_CONTRAST, Subspace

Item = TypeVar("Item")
MIN_FACES = 20
MAX_FACES = 3000
"""More are thinned out evenly, which bounds time and memory."""
SURROUNDINGS = 0.3
"""How much hair and background count, beside the oval, in choosing the subspace."""
TONE_SPREAD = 0.5
"""The standard deviation of the error that the model allows in a face's estimated offset and gain."""
PATCHES_A_CELL = 3000


def train_prior(faces: Sequence[Face], *, rank: int = 128, references: int = 32, seed: int = 0) -> FacePrior:
    """Fit the quality model to bare, aligned, grey faces. The result holds statistics and no face.

    `rank` is the most directions that the subspace gets, and `references` is K, the reference patches a position.
    """
    if len(faces) < MIN_FACES:
        raise FaceoccError(f"a face prior needs at least {MIN_FACES} faces, and there are {len(faces)}")
    rng = np.random.default_rng(seed)
    chosen = thinned(faces)
    samples: Floats = np.empty((len(chosen), 4, FACE_SIZE, FACE_SIZE), np.float32)
    for views, face in zip(samples, chosen, strict=True):
        sides = face.astype(np.float32), face[:, ::-1].astype(np.float32)
        views[:] = [normalised(view) for side in sides for view in (side, _as_on_video(side, rng))]
    samples = samples.reshape(-1, FACE_SIZE, FACE_SIZE)
    patterns = _fit_patterns(samples, references, rng)
    return FacePrior(_fit_subspace(samples, min(rank, len(chosen) // 2), len(chosen), seed), patterns)


def thinned(items: Sequence[Item]) -> list[Item]:
    """At most `MAX_FACES` of `items`, evenly spaced."""
    count = min(len(items), MAX_FACES)
    return [items[index * len(items) // count] for index in range(count)]


def normalised(face: Floats) -> Floats:
    """`face` with mean 0 and variance 1 over the oval."""
    values: Floats = (face - face[OVAL].mean()) / max(face[OVAL].std(), MIN_CONTRAST)
    return values


def _as_on_video(face: Floats, rng: np.random.Generator) -> Floats:
    """`face` softer and slightly out of line."""
    turn, centre = np.exp(complex(*rng.normal(0, 0.025, 2))), complex(*CENTRE)
    moved = crop(face, similarity(turn, centre - turn * centre + complex(*rng.normal(0, 1, 2))))
    return cv2.GaussianBlur(moved, (0, 0), rng.uniform(0.4, 1.5))


def _fit_subspace(samples: Floats, rank: int, distinct: int, seed: int) -> Subspace:
    """PPCA (19) with a noise variance for each pixel, since a cheek is far easier to predict than an eye or hair."""
    mean = samples.mean(axis=0)
    samples -= mean
    weights = SURROUNDINGS + (1 - SURROUNDINGS) * cv2.GaussianBlur(OVAL.astype(np.float32), (0, 0), 3)
    pca = PCA(rank, svd_solver="randomized", iterated_power=3, copy=False, random_state=seed)
    scores = pca.fit_transform((samples * weights).reshape(len(samples), -1))
    scores /= np.maximum(scores.std(axis=0), 1e-3)
    basis = np.tensordot(scores, samples, (0, 0)) / len(samples)
    left = np.einsum("nij,nij->ij", samples, samples) / len(samples) - (basis**2).sum(axis=0)
    # A new face fits worse than those that chose the subspace, the more so the fewer they were.
    noise = np.maximum(left, 1e-3) / (1 - rank / (2 * distinct)) ** 2
    tone = TONE_SPREAD * np.stack([np.ones_like(mean), mean])
    return Subspace(mean, np.concatenate([tone, basis]).astype(np.float32), noise.astype(np.float32))


def _fit_patterns(samples: Floats, references: int, rng: np.random.Generator) -> Patterns:
    """Cluster the patches at and next to each cell's positions (section 3.2)."""
    steps = np.vstack([[0, 0], AROUND])
    found = np.empty((CELLS, CELLS, references, len(steps) + 2), np.float32)
    for cell in np.ndindex(CELLS, CELLS):
        places = np.array(cell) * CELL + rng.integers(-1, CELL + 1, (PATCHES_A_CELL, 1, 2))
        rows, columns = np.moveaxis(places.clip(RADIUS, FACE_SIZE - 1 - RADIUS) + steps, -1, 0)
        patches = samples[rng.integers(len(samples), size=(PATCHES_A_CELL, 1)), rows, columns]
        patches += rng.normal(0, 0.01, patches.shape)  # parts the identical patches of a blank background
        patches -= patches[:, 1:].mean(axis=1, keepdims=True)
        clusters = KMeans(references, n_init=1, max_iter=10, random_state=0).fit(patches)
        misfit = np.square(patches - clusters.cluster_centers_[clusters.labels_]).mean(axis=1)
        counts = np.bincount(clusters.labels_, minlength=references) + 1
        variances = (np.bincount(clusters.labels_, misfit, references) + 4 * misfit.mean()) / counts
        found[cell] = np.column_stack([clusters.cluster_centers_, variances, counts / counts.sum()])
    return Patterns(*(np.ascontiguousarray(found[..., part]) for part in (0, slice(1, -2), -2, -1)))
