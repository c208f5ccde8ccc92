"""`faceocc repair`."""

from pathlib import Path

import click

from faceocc_stream.cli._options import config_option
from faceocc_stream.errors import FaceoccError

OUTPUTS = ("mask.png", "recovered.png", "steps.png")


@click.command()
@click.argument("image", type=click.Path(path_type=Path))
@click.argument("out_dir", type=click.Path(path_type=Path))
@click.option(
    "--prior", type=click.Path(path_type=Path), metavar="FILE", help="A face prior from `faceocc train-prior`."
)
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0), help="Seeds the sampling.")
@config_option
def command(image: Path, out_dir: Path, prior: Path | None, seed: int, config_file: Path | None) -> None:
    """Find what covers the face in a photo, and paint the face back in.

    Works on the largest face in IMAGE, colour or grey. OUT_DIR gets mask.png (255 where the face is covered) and
    recovered.png, both the size of the upright photo, and steps.png, which shows the face, the belief map, the mask
    and the result side by side.

    What is painted in is a plausible guess. It is no evidence of how the person looks.
    """
    import cv2
    import numpy as np

    from faceocc_stream.faces import grey, share
    from faceocc_stream.media.photos import read_photo
    from faceocc_stream.models import load_detector
    from faceocc_stream.occlusion.prior import load_prior
    from faceocc_stream.repair.photo import place_face, repair, side_by_side
    from faceocc_stream.settings.config import load_config

    recognition = load_config(config_file).recognition
    try:
        photo = read_photo(image)
    except FaceoccError as error:
        raise FaceoccError(f"{image}: {error}") from None
    paths = [out_dir / name for name in OUTPUTS]
    if any(path.exists() and path.samefile(image) for path in paths):
        raise FaceoccError(f"{image} would be overwritten: choose another OUT_DIR")
    if out_dir.exists() and not out_dir.is_dir():
        raise FaceoccError(f"{out_dir} is a file, and OUT_DIR must be a folder")
    if (photo == photo[..., :1]).all():
        photo = grey(photo)
    model = load_prior(prior or recognition.prior)
    warp = place_face(grey(photo), load_detector(recognition))
    if warp is None:
        raise FaceoccError(f"{image}: no face found")
    result = repair(photo, warp, model, seed=seed)
    out_dir.mkdir(parents=True, exist_ok=True)
    pictures = ~result.visible * np.uint8(255), result.recovered, side_by_side(photo, warp, result)
    for path, picture in zip(paths, pictures, strict=True):
        path.write_bytes(cv2.imencode(".png", picture)[1].tobytes())
    click.echo(
        f"{share(~result.restoration.visible):.0%} of the face was covered. Wrote {', '.join(OUTPUTS)} in {out_dir}"
    )
