"""python -m benchmarks.cluster [PART]... Prints each part's figures. `cost` takes root."""

import json
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.cluster import ceiling, cost
from benchmarks.faults.site import Site


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["cost", "ceiling"]))
@click.option("--clip", type=click.Path(exists=True, path_type=Path), help="For `cost`, in place of a rendered one.")
@click.option("--seconds", default=60.0, help="How long to measure each figure for.")
def main(parts: tuple[str, ...], clip: Path | None, seconds: float) -> None:
    kept = True
    for name in parts or ("cost", "ceiling"):
        with tempfile.TemporaryDirectory() as folder:
            site = Site(Path(folder))
            figures, held = cost.measure(site, clip, seconds) if name == "cost" else ceiling.measure(site, seconds)
        click.echo(json.dumps({"part": name, "held": held, **figures}))
        kept &= held
    sys.exit(not kept)


if __name__ == "__main__":
    main()
