from pathlib import Path

import click

from faceocc_stream.cli._files import png_option


@click.command("demo")
@png_option("--picture", "faceocc-demo.png", "Where to save the picture of frame, mask, canvas and recovery.")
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

    show(picture, profile, click.echo)
