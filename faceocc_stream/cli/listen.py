"""`faceocc listen`."""

import signal
import sys
from pathlib import Path

import click

from faceocc_stream.cli._options import config_option, data_option

_file = click.Path(path_type=Path)


@click.command("listen")
@click.argument("endpoint", required=False)
@config_option
@data_option
@click.option("--after", metavar="EPOCH:SEQ", help="Begin with the journal's events after this one.")
@click.option("--all", "everything", is_flag=True, help="Begin with the journal's oldest event.")
@click.option("--token-file", type=_file, metavar="FILE", help="The read token, if the daemon is not yours.")
@click.option("--server-key", type=_file, metavar="FILE", help="For CURVE: the daemon's .key file.")
@click.option("--secret-key", type=_file, metavar="FILE", help="For CURVE: your .key_secret file.")
def command(
    endpoint: str | None,
    config_file: Path | None,
    data: Path | None,
    after: str | None,
    everything: bool,
    token_file: Path | None,
    server_key: Path | None,
    secret_key: Path | None,
) -> None:
    """Print a daemon's events as JSON lines, in order, with none missed or repeated.

    ENDPOINT is the daemon's, by default tcp://127.0.0.1:5556. Events that were missed are fetched from the journal.
    Where that cannot be done, standard error says so.
    """
    import logging

    from faceocc_stream.client import OLDEST, Client, Gap, Position
    from faceocc_stream.net.tokens import token_path
    from faceocc_stream.settings.config import load_config

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    logging.basicConfig(format="%(message)s")
    config = load_config(config_file, {"data": data, "events": endpoint})
    if data and not token_file:  # otherwise a daemon on this machine says where its token is
        token_file = token_path(config.data, "read")
    position = OLDEST if everything else None
    if after:
        epoch, _, seq = after.rpartition(":")
        if everything or not (epoch and seq.isdecimal()):
            raise click.UsageError("--after takes the epoch and seq of an event, as EPOCH:SEQ, and excludes --all")
        position = Position(epoch, int(seq))
    with Client(
        config.events, after=position, token_file=token_file, server_key=server_key, secret_key=secret_key
    ) as client:
        for event in client:
            click.echo(str(event) if isinstance(event, Gap) else event.to_json(), err=isinstance(event, Gap))
