"""`faceocc train-prior`."""

from pathlib import Path

import click

from faceocc_stream.cli._options import config_option
from faceocc_stream.errors import FaceoccError


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--out",
    "-o",
    default="prior.npz",
    show_default=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to save the prior. An earlier prior there is replaced.",
)
@config_option
def command(folder: Path, out: Path, config_file: Path | None) -> None:
    """Fit the face prior to your own photos.

    Reads the photos in and below FOLDER, one uncovered face each, and lists those that it cannot use. It needs 20, and
    a few hundred of many people to do better than the shipped prior. Of more than 3,000 it reads an even sample.

    To use the result, set `prior` under [recognition], or give `faceocc repair` --prior.
    """
    from tqdm import tqdm

    from faceocc_stream.enrol.folders import files_in
    from faceocc_stream.enrol.quality import judge_photo
    from faceocc_stream.faces import grey
    from faceocc_stream.media.photos import read_photo
    from faceocc_stream.models import load_detector
    from faceocc_stream.occlusion.prior import load_prior, save_prior
    from faceocc_stream.occlusion.train import thinned, train_prior
    from faceocc_stream.settings.config import load_config

    if not folder.is_dir():
        raise FaceoccError(f"{folder} is not a folder")
    if not out.parent.is_dir():
        raise FaceoccError(f"cannot save {out}: there is no folder {out.parent}")
    if out.exists():
        try:
            load_prior(out)
        except FaceoccError:
            raise FaceoccError(f"{out} exists and is not a face prior: choose another --out") from None
    detector, faces = load_detector(load_config(config_file).recognition), []
    with tqdm(thinned(list(files_in([folder]))), "Reading", unit="photo", disable=None, leave=False) as progress:
        for path in progress:
            try:
                faces.append(grey(judge_photo(read_photo(path, enough=2000), detector).crop))
            except FaceoccError as error:
                progress.clear()
                click.echo(f"Skipped {click.format_filename(path)}: {error}", err=True)
    save_prior(train_prior(faces), out)
    click.echo(f"Fitted {click.format_filename(out)} to {len(faces)} faces")
