"""Fit how a face is sharpened, and how its clarity is told: `python -m fitting.enhancement DATA`."""

from pathlib import Path

import click
import numpy as np
from sklearn.neural_network import MLPRegressor
from tqdm import tqdm

from faceocc_stream.faces import OVAL, WHOLE, Floats, coloured, crop, unit
from faceocc_stream.identify.enhance import WEIGHTS, octaves, sharpened
from faceocc_stream.identify.features import Embedder
from faceocc_stream.models import SFACE, load_detector, locate
from faceocc_stream.settings.options import Recognition
from fitting.portraits import load_portraits
from fitting.takes import Take, take

TAKES = 3
HIDDEN_UNITS = 12


def best_gains(one: Take) -> Floats:
    """For each octave, the gain that brings it nearest to the ideal picture's."""
    shown = OVAL & one.visible
    pairs = zip(octaves(one.face, one.visible).bands, octaves(one.ideal, WHOLE).bands, strict=True)
    return np.array([min(2.5, own[shown] @ ideal[shown] / (own[shown] @ own[shown] + 1)) for own, ideal in pairs])


def fit(name: str, traits: Floats, targets: Floats, held_out: Floats) -> tuple[dict[str, Floats], Floats]:
    """The arrays that `enhance.regress` reads, and what it will give for these traits."""
    mean, deviation = traits.mean(axis=0), traits.std(axis=0)
    scaled = (traits - mean) / deviation
    model = MLPRegressor(
        hidden_layer_sizes=(HIDDEN_UNITS,), activation="tanh", solver="lbfgs", alpha=1, max_iter=2000, random_state=0
    )
    model.fit(scaled[~held_out], targets[~held_out])
    click.echo(f"{name}: R squared {model.score(scaled[held_out], targets[held_out]):.2f} on held-out people")
    first = model.coefs_[0] / deviation[:, None]
    arrays = first, model.intercepts_[0] - mean @ first, model.coefs_[1], model.intercepts_[1]
    return {f"{name}_{index}": array.astype(np.float32) for index, array in enumerate(arrays)}, model.predict(scaled)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
def main(data: Path, models: Path | None) -> None:
    rng, embed = np.random.default_rng(0), Embedder(locate(SFACE, models))
    portraits = load_portraits(data, load_detector(Recognition(models=models)))
    cast = [one for one in portraits for _ in range(TAKES)]
    takes = [take(one, rng, harm=min(1, rng.uniform(0, 3)), covered=rng.random() < 0.4) for one in cast]
    traits = np.array([octaves(one.face, one.visible).traits for one in takes], float)
    held_out = np.array([one.held_out for one in cast])
    sharpening, gains = fit("gains", traits, np.array([best_gains(one) for one in takes]), held_out)
    faces = (sharpened(octaves(one.face, one.visible), own) for one, own in zip(takes, gains, strict=True))
    found = np.array([unit(embed(face)) for face in tqdm(faces, total=len(takes), disable=None)])
    perfect = np.array([unit(embed(coloured(crop(one.photo, one.warp)))) for one in portraits]).repeat(TAKES, axis=0)
    cosines = (unit(found - found.mean(axis=0)) * unit(perfect - perfect.mean(axis=0))).sum(axis=1)
    np.savez(WEIGHTS, **sharpening, **fit("clarity", traits, cosines, held_out)[0])


if __name__ == "__main__":
    main()
