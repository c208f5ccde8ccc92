"""Rerun the papers' experiments: `python -m benchmarks.papers [EXPERIMENT]...`."""

from pathlib import Path

import click
import cv2
from threadpoolctl import threadpool_limits

from benchmarks.papers import masks, recovery, sparse, speed, stitching
from benchmarks.papers.study import Study

EXPERIMENTS = {
    "yale": stitching.yale,
    "video": stitching.video,
    "yale-b": sparse.yale_b,
    "quality": recovery.quality,
    "recovery": recovery.snr,
    "masks": masks.covered,
    "bare": masks.bare,
    "speed": speed.speed,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
@click.option(
    "--shared", default="../shared", type=click.Path(exists=True, path_type=Path), help="Has data/ and models/."
)
@click.option("--out", default="build/papers", type=click.Path(path_type=Path), help="Gets the tables and figures.")
def main(names: tuple[str, ...], shared: Path, out: Path) -> None:
    """Run the named experiments, or all of them, on one core."""
    out.mkdir(parents=True, exist_ok=True)
    study = Study(shared, out)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in names or EXPERIMENTS:
            EXPERIMENTS[name](study)


if __name__ == "__main__":
    main()
