"""`faceocc keygen`."""

from pathlib import Path

import click


@click.command("keygen")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--out", "folder", type=click.Path(path_type=Path), default=".", metavar="DIR", help="Where to put them.")
def command(names: tuple[str, ...], folder: Path) -> None:
    """Make CURVE keys, for events that leave this machine.

    Each NAME gets NAME.key, which is public, and NAME.key_secret. Make one pair for the daemon and one for each
    subscriber. Name the daemon's secret in curve.secret_key, and put each subscriber's public key in the folder
    curve.subscribers.

    \b
    faceocc keygen daemon front-desk
    """
    from faceocc_stream.net.keys import make_keys

    for name in names:
        click.echo("\n".join(map(str, make_keys(folder, name))))
