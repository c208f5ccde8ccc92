"""Who is named in each scene, what each stage earns, and how often strangers are named. About an hour in all."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import occluders
from benchmarks.accuracy.watch import SMALL_GALLERIES, Watched, watch
from benchmarks.yardstick import Yardstick, benchmark, people_of, table, truth_of
from faceocc_stream.settings.options import Stages

PORTALS = ("portal", "portal-night", "portal-railing", "portal-foliage")
IN_TURN = ("one-photo", "three-quarter", "profile", "real-sunglasses")
"""The field scenes that show one person at a time."""
WIDE = ("wide-railing", "wide-foliage")
STAGED = ("clear", "carried", "railing", "foliage", "mask", "sunglasses", "live", "real-masks")
SECOND = ("carried", "sunglasses", "real-masks")
RATES = (0.001, 0.005, 0.02, 0.1)
VARIANTS = {
    "No stitching": ("neural", Stages(stitching=False)),
    "No occlusion detection": ("neural", Stages(occlusion_detection=False)),
    "No recovery": ("neural", Stages(recovery=False)),
    "`classic` profile": ("classic", Stages()),
}
HEADER = "Scene", "Named, %", "Misnamed", "Called unknown", "Strangers named", "Strangers told", "Delay, s", "Repeats"


@cache
def _gallery(yardstick: Yardstick, people: Path, profile: str = "neural") -> Path:
    return yardstick.gallery(people, profile)


@cache
def _watch(yardstick: Yardstick, video: Path, profile: str = "neural", stages: Stages | None = None) -> Watched:
    return watch(video, _gallery(yardstick, people_of(video), profile), profile=profile, stages=stages)


def _unseen(yardstick: Yardstick) -> Iterator[Path]:
    return (occluders.behind(yardstick, name) for name in occluders.OCCLUDERS)


def _row(label: str, score: dict[str, Any]) -> list[object]:
    enrolled = score["named_pct"], score["misnamed"], f"{score['called_unknown']} of {score['known']}"
    strangers = f"{score['strangers_named']} of {score['strangers']}", score["strangers_told"]
    return [label, *enrolled, *strangers, score["median_delay_s"], score["repeats"]]


def _scenes(yardstick: Yardstick, title: str, videos: Iterable[Path]) -> None:
    def row(video: Path) -> list[object]:
        run = _watch(yardstick, video)
        return [*_row(f"`{video.stem}`", yardstick.score(video, run.events)), run.shortlist_changes]

    table(title, (*HEADER, "Changed by the shortlist"), map(row, videos))


def field(yardstick: Yardstick) -> None:
    _scenes(yardstick, "Field scenes", map(yardstick.scene, (*PORTALS, *IN_TURN, *WIDE)))


def halves(yardstick: Yardstick) -> None:
    def rows(video: Path) -> Iterator[list[object]]:
        for half in (0, 1):
            absent = frozenset(sorted(one["person"] for one in truth_of(video))[half::2])
            run = watch(video, _gallery(yardstick, people_of(video)), absent=absent)
            truth = [{**one, "person": None} if one["person"] in absent else one for one in truth_of(video)]
            yield _row(f"`{video.stem}`, half {half + 1}", yardstick.module("score").score(truth, run.events))

    table("With half of the people enrolled", HEADER, (row for one in PORTALS for row in rows(yardstick.scene(one))))


def staged(yardstick: Yardstick) -> None:
    _scenes(yardstick, "Staged scenes", map(yardstick.scene, STAGED))


def second(yardstick: Yardstick) -> None:
    _scenes(yardstick, "Staged scenes with other people", map(yardstick.second, SECOND))


def unseen(yardstick: Yardstick) -> None:
    _scenes(yardstick, "Other occluders", _unseen(yardstick))


def strangers(yardstick: Yardstick) -> None:
    def row(label: str, runs: list[Watched], size: int) -> list[object]:
        chances = np.concatenate([run.chances[size] for run in runs])
        return [label, len(chances), *(f"{np.mean(chances <= rate):.4f}" for rate in RATES)]

    runs = [_watch(yardstick, video) for video in (*map(yardstick.scene, STAGED + IN_TURN), *_unseen(yardstick))]
    rows = [row("Whole gallery", runs, 0), *(row(f"Gallery of {size}", runs, size) for size in SMALL_GALLERIES)]
    rows.append(row("Lingering for a minute", [_watch(yardstick, occluders.lingering(yardstick))], 0))
    table("Share of judged strangers named, by `false_match_rate`", ["", "Tracks", *map(str, RATES)], rows)


def stages(yardstick: Yardstick) -> None:
    def row(video: Path) -> list[object]:
        runs = (_watch(yardstick, video, *variant) for variant in VARIANTS.values())
        return [f"`{video.stem}`", *(yardstick.score(video, run.events)["named_pct"] for run in runs)]

    table("Named, %", ["Scene", *VARIANTS], map(row, map(yardstick.scene, PORTALS[2:] + STAGED)))


def baseline(yardstick: Yardstick) -> None:
    def row(video: Path) -> list[object]:
        figures = yardstick.baseline("accuracy", video)
        return [f"`{video.stem}`", max(figures["best_frame"], figures["mean_embedding"])]

    videos = *map(yardstick.scene, PORTALS + IN_TURN + WIDE + STAGED), *_unseen(yardstick)
    table("Named, %", ["Scene", "Baseline"], map(row, videos))


if __name__ == "__main__":
    parts = field, halves, staged, second, unseen, strangers, stages, baseline
    benchmark({part.__name__: part for part in parts}, __doc__)()
