"""Who is named in each scene, what each stage earns, and how often strangers are named. About an hour in all."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.accuracy import occluders
from benchmarks.accuracy.watch import SMALL_GALLERIES, Watched, watch
from benchmarks.yardstick import Yardstick, benchmark, table
from faceocc_stream.settings.options import Stages

SCENES = ("clear", "carried", "railing", "foliage", "mask", "sunglasses", "live", "real-masks")
RATES = (0.001, 0.005, 0.02, 0.1)
VARIANTS = {
    "No stitching": ("neural", Stages(stitching=False)),
    "No occlusion detection": ("neural", Stages(occlusion_detection=False)),
    "No recovery": ("neural", Stages(recovery=False)),
    "`classic` profile": ("classic", Stages()),
}


@cache
def _gallery(yardstick: Yardstick, people: Path, profile: str) -> Path:
    return yardstick.gallery(people, profile)


def _watch(yardstick: Yardstick, video: Path, profile: str = "neural", stages: Stages | None = None) -> Watched:
    own = video.with_name(f"{video.stem}-people")
    data = _gallery(yardstick, own if own.exists() else video.with_name("people"), profile)
    return watch(video, data, profile=profile, stages=stages)


_product = cache(_watch)


def _videos(yardstick: Yardstick) -> Iterator[Path]:
    yield from map(yardstick.scene, SCENES)
    yield from (occluders.behind(yardstick, name) for name in occluders.OCCLUDERS)


def product(yardstick: Yardstick) -> None:
    def row(video: Path) -> list[object]:
        run = _product(yardstick, video)
        score = yardstick.score(video, run.events)
        strangers = f"{score['strangers_named']} of {score['strangers']}"
        named = score["named_pct"], score["misnamed"], strangers, score["median_delay_s"], score["repeats"]
        return [f"`{video.stem}`", *named, run.shortlist_changes]

    header = "Scene", "Named, %", "Misnamed", "Strangers named", "Median delay, s", "Announced twice"
    table("At default settings", (*header, "Changed by the shortlist"), map(row, _videos(yardstick)))


def strangers(yardstick: Yardstick) -> None:
    def row(label: str, runs: list[Watched], size: int) -> list[object]:
        chances = np.concatenate([run.chances[size] for run in runs])
        return [label, len(chances), *(f"{np.mean(chances <= rate):.4f}" for rate in RATES)]

    runs = [_product(yardstick, video) for video in _videos(yardstick)]
    rows = [row("Whole gallery", runs, 0), *(row(f"Gallery of {size}", runs, size) for size in SMALL_GALLERIES)]
    rows.append(row("Lingering for a minute", [_product(yardstick, occluders.lingering(yardstick))], 0))
    table("Share of judged strangers named, by `false_match_rate`", ["", "Tracks", *map(str, RATES)], rows)


def stages(yardstick: Yardstick) -> None:
    def row(video: Path) -> list[object]:
        runs = (_watch(yardstick, video, *variant) for variant in VARIANTS.values())
        return [f"`{video.stem}`", *(yardstick.score(video, run.events)["named_pct"] for run in runs)]

    table("Named, %", ["Scene", *VARIANTS], map(row, map(yardstick.scene, SCENES)))


def baseline(yardstick: Yardstick) -> None:
    def row(video: Path) -> list[object]:
        figures = yardstick.baseline("accuracy", video)
        return [f"`{video.stem}`", max(figures["best_frame"], figures["mean_embedding"])]

    table("Named, %", ["Scene", "Baseline"], map(row, _videos(yardstick)))


if __name__ == "__main__":
    benchmark({part.__name__: part for part in (product, strangers, stages, baseline)}, __doc__)()
