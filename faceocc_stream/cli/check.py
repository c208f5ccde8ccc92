from collections import Counter
from pathlib import Path

import click

from faceocc_stream.cli._files import count
from faceocc_stream.cli._options import camera_option, config_option, data_option, hide_passwords

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command("check")
@config_option
@data_option
@camera_option
@click.option("--events", metavar="ENDPOINT", help="As for `faceocc run`.")
@click.option("--http", metavar="HOST:PORT", help="As for `faceocc run`.")
@click.option(
    "--seconds", type=click.FloatRange(0.5, 600), default=5, show_default=True, help="How long to watch each camera."
)
def command(config_file: Path | None, seconds: float, **flags: object) -> None:
    """Test the configuration, models, ports and cameras, and say what to change.

    Give it the options that you would give `faceocc run`. Have someone stand in view, so that it can measure a face.
    The exit status is 1 if anything fails.
    """
    hide_passwords()

    from faceocc_stream.settings.config import load_config
    from faceocc_stream.tools.check import check_all

    levels = Counter[str]()
    for note in check_all(load_config(config_file, flags), seconds):
        levels[note.level] += 1
        click.echo(f"{click.style(note.level.ljust(4), fg=COLOURS[note.level])}  {note.subject}: {note.text}")
        if note.advice:
            click.echo(f"      {note.advice}")
    click.echo(f"{count(levels['fail'], 'failure')}, {count(levels['warn'], 'warning')}.")
    if levels["fail"]:
        raise click.exceptions.Exit(1)
