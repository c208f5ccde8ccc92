"""Fit the cohort statistics that features are centred and whitened with: `python -m fitting.cohort DATA`."""

from pathlib import Path

import click
import cv2
import numpy as np
from numpy.random import Generator
from sklearn.decomposition import PCA
from tqdm import tqdm

from faceocc_stream.faces import FACE_SIZE, TEMPLATE, Face, Floats, compose, crop, fit_warp, unit
from faceocc_stream.identify.features import COHORT, Embedder, PixelEncoder
from faceocc_stream.identify.gaps import GAPS
from faceocc_stream.models import SFACE, load_detector, locate
from faceocc_stream.settings.options import Recognition
from fitting.occluders import noise, spread
from fitting.portraits import Portrait, load_portraits

TAKES = 2
RIDGE = 0.013
COMMON = 12
"""How many principal components of the pixels are pose and light, more than identity."""
SHRINKAGE = 1.5
"""How much of the identity is added to the covariance. Full whitening fits these faces, and names fewer real ones."""


def take(portrait: Portrait, rng: Generator) -> Face:
    """The face as a camera might catch it: a little misplaced, bent, unevenly lit, small and compressed."""
    warp = compose(portrait.warp, fit_warp(TEMPLATE, TEMPLATE + rng.normal(0, 1.8, TEMPLATE.shape)))
    face = crop(portrait.photo, warp).astype(np.float32)
    rows, columns = np.mgrid[:FACE_SIZE, :FACE_SIZE].astype(np.float32)
    bent = (axis + 1.0 * noise(rng, 30, FACE_SIZE) for axis in (columns, rows))
    face = cv2.remap(face, *bent, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    face = 255 * (face / 255) ** spread(rng, 0.6, 1.2) * np.exp(0.15 * noise(rng, 60, FACE_SIZE))
    side = int(spread(rng, 40, FACE_SIZE))
    small = cv2.resize(face, (side, side), interpolation=cv2.INTER_AREA) + rng.normal(0, 2, (side, side))
    packed = cv2.imencode(".jpg", small.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, rng.integers(50, 95)])
    return cv2.resize(cv2.imdecode(packed[1], cv2.IMREAD_GRAYSCALE), (FACE_SIZE, FACE_SIZE))


def whitener(centred: Floats) -> Floats:
    covariance = np.cov(centred.T)
    variances, axes = np.linalg.eigh(covariance / covariance.diagonal().mean())
    return axes / np.sqrt(variances + SHRINKAGE) @ axes.T


def gap_maps(centred: Floats) -> Floats:
    """For each gap, a matrix that whitens its embeddings and then predicts the bare face's, by ridge regression."""
    whiteners = [whitener(one) for one in centred]
    bare, *covered = (unit(one @ matrix) for one, matrix in zip(centred, whiteners, strict=True))
    ridge = RIDGE * len(bare) * np.eye(bare.shape[1])
    predictors = [np.linalg.solve(one.T @ one + ridge, one.T @ bare + ridge / 2) for one in covered]
    return np.array([whiteners[0], *(first @ second for first, second in zip(whiteners[1:], predictors, strict=True))])


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
def main(data: Path, models: Path | None) -> None:
    rng, embed = np.random.default_rng(0), Embedder(locate(SFACE, models), arcface=False)
    portraits = load_portraits(data, load_detector(Recognition(models=models)))
    faces = [take(one, rng) for one in portraits if not one.held_out for _ in range(TAKES)]
    embeddings = np.array([[embed(face, gap) for face in faces] for gap in tqdm(GAPS.values(), disable=None)])
    means = embeddings.mean(axis=1)
    maps = gap_maps(embeddings - means[:, None])
    pixels = PCA(COMMON, random_state=0).fit(
        [PixelEncoder.pixels(face, np.ones(face.shape, bool))[0] for face in faces]
    )
    arrays = {"means": means, "maps": maps, "pixel_mean": pixels.mean_, "pixel_common": pixels.components_}
    np.savez_compressed(COHORT, **{name: array.astype(np.float16) for name, array in arrays.items()})


if __name__ == "__main__":
    main()
