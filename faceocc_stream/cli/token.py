from pathlib import Path

import click

from faceocc_stream.cli._options import config_option, data_option


@click.command("token")
@click.option("--read-only", is_flag=True, help="The token that can look and replay events, but change nothing.")
@click.option("--rotate", is_flag=True, help="Replace the token first. The old one stops working at once.")
@click.option("--link", is_flag=True, help="Print a link that opens the console, signed in.")
@config_option
@data_option
def command(read_only: bool, rotate: bool, link: bool, config_file: Path | None, data: Path | None) -> None:
    """Print the token for the console and its API."""
    from faceocc_stream.errors import FaceoccError
    from faceocc_stream.net.tokens import read_token, rotate_token
    from faceocc_stream.settings.config import load_config
    from faceocc_stream.store.folder.claim import running_daemon

    config = load_config(config_file, {"data": data})
    if not config.data.is_dir():
        raise FaceoccError(f"there is no data folder {config.data}: start `faceocc run` first, or give its --data")
    token = (rotate_token if rotate else read_token)(config.data, "read" if read_only else "admin")
    origin = notes.console if (notes := running_daemon(config.data)) else ""
    click.echo(f"{origin or config.console_origin}/#token={token}" if link else token)
