from pathlib import Path

import click

from faceocc_stream.cli._files import require_paths
from faceocc_stream.errors import FaceoccError


@click.command("demo")
@click.option(
    "--picture",
    type=click.Path(path_type=Path, dir_okay=False),
    default="faceocc-demo.png",
    show_default=True,
    metavar="OUT.png",
    help="Where to save the picture of frame, mask, canvas and recovery.",
)
@click.option(
    "--profile",
    type=click.Choice(["neural", "classic"]),
    help="How to recognise.  [default: neural if its models can be had, else classic]",
)
def command(picture: Path, profile: str | None) -> None:
    """Watch people pass behind a railing, and see them named.

    Renders a clip, enrols its people from other photos, runs the real daemon on it and prints what a subscriber
    receives. Your own gallery and configuration are left alone. The faces are from the ORL database, by AT&T
    Laboratories Cambridge.
    """
    from faceocc_stream.demo.show import show

    require_paths((picture.parent,))
    if picture.suffix.lower() != ".png":
        raise FaceoccError(f"--picture writes PNG, and {picture} does not end in .png")
    show(picture, profile, click.echo)
