"""python -m benchmarks.cluster [PART]... Prints each part's figures. `cost` and `failover` take root."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

from benchmarks.cluster import ceiling, cost, failover
from benchmarks.faults.site import Site

PARTS = ("cost", "failover", "ceiling")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--clip", type=click.Path(exists=True, path_type=Path), help="For `cost`, in place of a rendered one.")
@click.option("--seconds", default=60.0, help="How long to measure each figure for.")
def main(parts: tuple[str, ...], clip: Path | None, seconds: float) -> None:
    kept = True
    measures = {
        "cost": partial(cost.measure, clip=clip, seconds=seconds),
        "failover": failover.measure,
        "ceiling": partial(ceiling.measure, seconds=seconds),
    }
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            figures, held = measures[name](Site(Path(folder)))
        click.echo(json.dumps({"part": name, "held": held, **figures}))
        kept &= held
    sys.exit(not kept)


if __name__ == "__main__":
    main()
