"""The options that several commands share. Pass their values to `config.load_config`."""

import re
import sys
from itertools import pairwise
from pathlib import Path

import click

config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    envvar="FACEOCC_CONFIG",
    help="The TOML configuration. FACEOCC_CONFIG names it too.",
)
data_option = click.option(
    "--data",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder that holds the gallery and the journal.  [default: ~/.local/share/faceocc]",
)


def _camera_table(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    cameras: dict[str, str] = {}
    for pair in pairs:
        name, equals, url = pair.partition("=")
        if not equals or re.search(r"://|:\S*@", name):
            raise click.ClickException("--camera takes NAME=URL, as in door=rtsp://192.168.1.20/stream")
        if name in cameras:
            raise click.ClickException(f"two cameras are named {name}")
        cameras[name] = url
    return cameras


camera_option = click.option(
    "--camera",
    "cameras",
    multiple=True,
    metavar="NAME=URL",
    callback=_camera_table,
    help="A camera: RTSP, HTTP, a V4L2 device, or a file played at its own speed. Repeat it for more.",
)


def hide_passwords() -> None:
    """Take camera URLs off the command line, which every user can read, and which Python and Ray pass on."""
    from setproctitle import setproctitle

    shown = [
        re.sub(r"(?s)^((?:--camera=)?[\w -]*=)?.*", r"\1***", word, count=1)
        if before == "--camera" or word.startswith("--camera=")
        else word
        for before, word in pairwise(["", *sys.argv])
    ]
    if shown != sys.argv:
        sys.argv[:] = shown
        setproctitle(" ".join(["faceocc", *shown[1:]]))
