"""python -m benchmarks.faults [PART]... Prints each part's figures, and exits 1 if a promise is broken."""

import json
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.faults import cameras, kills, leaks, mishaps, start
from benchmarks.faults.site import Site

PARTS = {
    "start": start.measure,
    "cameras": cameras.measure,
    "kills": kills.measure,
    "clock": mishaps.clock,
    "disk": mishaps.disk,
    "swaps": mishaps.swaps,
    "forget": mishaps.forget,
    "reconnects": leaks.reconnects,
    "soak": leaks.soak,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--scale", default=1.0, help="The share of the usual kills, reconnects and soak time.")
def main(parts: tuple[str, ...], scale: float) -> None:
    """Run the named parts, or all of them, which takes about an hour."""
    kept = True
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            figures, held = PARTS[name](Site(Path(folder), scale))
        click.echo(json.dumps({"part": name, "held": held, **figures}))
        kept &= held
    sys.exit(not kept)


if __name__ == "__main__":
    main()
