"""`faceocc run`."""

import os
import signal
import sys
from contextlib import closing
from pathlib import Path

import click

from faceocc_stream.cli._options import camera_option, config_option, data_option, hide_passwords
from faceocc_stream.service.placement.places import Placement


@click.command("run")
@config_option
@data_option
@camera_option
@click.option("--events", metavar="ENDPOINT", help="Where to publish events. Replay is on the next port.  "
              "[default: tcp://127.0.0.1:5556]")  # fmt: skip
@click.option("--http", metavar="HOST:PORT", help="Where to serve the console, /metrics and /healthz.  "
              "[default: 127.0.0.1:8750]")  # fmt: skip
@click.option("--metrics", metavar="HOST:PORT", help="A second address, for /metrics and /healthz alone.")
@click.option("--ray", metavar="ADDRESS", help="Run cameras and recognisers on this Ray cluster.")
@click.option("--log-format", type=click.Choice(["text", "json"]), help="[default: text]")
def command(config_file: Path | None, **flags: object) -> None:
    """Watch cameras and publish who passes, until stopped.

    Changes to the gallery and to the cameras in the configuration file take effect while it runs.

    \b
    faceocc run --camera door=rtsp://user:password@192.168.1.20/stream
    faceocc run --config /etc/faceocc/config.toml
    """
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))  # until the daemon takes over
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    os.umask(0o077)
    hide_passwords()

    from faceocc_stream.service.supervise.reloading import SettingsSource

    source = SettingsSource(config_file, flags)
    config = source.load()
    config.check_exposure()
    if not os.access(Path.cwd(), os.X_OK):  # as under sudo from a private home. Workers would fail to enter it
        os.chdir("/")

    with closing(_placement(config.ray)) as placement:
        from faceocc_stream.daemon.run import run

        run(config, source, placement)


def _placement(ray: str | None) -> Placement:
    if not ray:
        from faceocc_stream.service.placement.local import LocalPlacement

        return LocalPlacement()
    from faceocc_stream.service.placement.cluster import connect

    return connect(ray)
