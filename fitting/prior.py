"""Fits the shipped face prior: `python -m fitting.prior DATA`."""

from pathlib import Path

import click

from faceocc_stream.faces import crop, grey
from faceocc_stream.models import load_detector
from faceocc_stream.occlusion.prior import SHIPPED, save_prior
from faceocc_stream.occlusion.train import train_prior
from faceocc_stream.settings.options import Recognition
from fitting.portraits import load_portraits


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", envvar="FACEOCC_MODELS", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED)
def main(data: Path, models: Path | None, out: Path) -> None:
    portraits = load_portraits(data, load_detector(Recognition(models=models)))
    faces = [grey(crop(one.photo, one.warp)) for one in portraits if not one.held_out]
    save_prior(train_prior(faces), out)
    click.echo(f"Fitted {out} on {len(faces)} faces, and held out {len(portraits) - len(faces)}.")


if __name__ == "__main__":
    main()
