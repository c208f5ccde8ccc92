"""Fit the cohort statistics that features are centred with: `python -m fitting.cohort DATA`."""

from pathlib import Path

import click
import numpy as np
from sklearn.decomposition import PCA
from tqdm import tqdm

from faceocc_stream.faces import WHOLE, Floats, grey, unit
from faceocc_stream.identify.enhance import enhance
from faceocc_stream.identify.features import COHORT, Embedder, PixelEncoder, conditions, painted
from faceocc_stream.identify.gaps import GAPS
from faceocc_stream.models import SFACE, load_detector, locate
from faceocc_stream.settings.options import Recognition
from fitting.portraits import FRONTAL, load_portraits
from fitting.takes import take

HARM = 0.6
"""Of the takes under each gap. The bare face also gets a take with all the harm."""
RIDGE = 0.013
COMMON = 12
"""How many principal components of the pixels are pose and light, more than identity."""


def gap_maps(centred: Floats) -> Floats:
    """For each gap, a matrix that predicts the bare face's embedding from the covered one's, by ridge regression."""
    bare, *covered = unit(centred)
    identity = np.eye(bare.shape[1])
    ridge = RIDGE * len(bare) * identity
    return np.array([identity, *(np.linalg.solve(one.T @ one + ridge, one.T @ bare + ridge / 2) for one in covered)])


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
def main(data: Path, models: Path | None) -> None:
    rng, embed = np.random.default_rng(0), Embedder(locate(SFACE, models))
    portraits = load_portraits(data, load_detector(Recognition(models=models)), profiles=True)
    portraits = [one for one in portraits if not one.held_out]
    frontal = [one for one in portraits if abs(one.turn) < 1.5 * FRONTAL]
    faces = [take(one, rng, harm=HARM).face for one in frontal]
    enhanced = [(*enhance(face, WHOLE), one.turn) for face, one in zip(faces, frontal, strict=True)]
    cases = [(gap, *one) for gap in range(len(GAPS)) for one in enhanced]
    cases += [(0, *enhance(take(one, rng).face, WHOLE), one.turn) for one in portraits]
    embeddings = np.array([unit(embed(painted(face, gap))) for gap, face, _, _ in tqdm(cases, disable=None)])
    design = np.array([conditions(gap, clear, turn) for gap, _, clear, turn in cases])
    means = np.linalg.lstsq(design, embeddings)[0]
    maps = gap_maps((embeddings - design @ means)[: len(GAPS) * len(faces)].reshape(len(GAPS), len(faces), -1))
    pixels = PCA(COMMON, random_state=0).fit([PixelEncoder.pixels(grey(face), WHOLE)[0] for face in faces])
    arrays = {"means": means, "maps": maps, "pixel_mean": pixels.mean_, "pixel_common": pixels.components_}
    np.savez_compressed(COHORT, **{name: array.astype(np.float16) for name, array in arrays.items()})


if __name__ == "__main__":
    main()
