"""What the experiments share: their faces, and the way that they report."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
import cv2
import numpy as np
from matplotlib.figure import Figure

from faceocc_stream.detect.detectors import Detector
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import Face, Image, Warp, crop, grey
from faceocc_stream.media.photos import read_photo
from faceocc_stream.models import load_detector
from faceocc_stream.settings.options import Recognition
from fitting.portraits import Portrait, load_portraits

GROUPS = {
    name: set(text.split()) for name, text in tomllib.loads(Path(__file__).with_name("groups.toml").read_text()).items()
}
LEFT_OUT = GROUPS.pop("left out")


@dataclass(frozen=True)
class Subject:
    name: str
    photo: Image
    warp: Warp

    @property
    def face(self) -> Face:
        return crop(grey(self.photo), self.warp)


class Study:
    def __init__(self, shared: Path, out: Path) -> None:
        self.data, self._models, self._out = shared / "data", shared / "models", out

    @cached_property
    def detector(self) -> Detector:
        return load_detector(Recognition(models=self._models))

    @cached_property
    def portraits(self) -> list[Portrait]:
        return load_portraits(self.data, self.detector)

    @cached_property
    def generated(self) -> list[Subject]:
        """One colour photo of each person who was kept out of every fit. All but one are generated."""
        people = {one.person: one for one in reversed(self.portraits) if one.held_out}.values()
        return [
            Subject(one.path.stem, read_photo(one.path), one.warp) for one in people if one.path.stem not in LEFT_OUT
        ]

    @cached_property
    def real(self) -> list[Subject]:
        """Grey photos of real people, on whom nothing was fitted or tuned."""
        paths = [path for path in sorted((self.data / "lfw/strangers").iterdir()) if path.stem not in LEFT_OUT]
        photos = [grey(read_photo(path)) for path in paths]
        return [Subject(path.stem, photo, self.find(photo)) for path, photo in zip(paths, photos, strict=True)]

    def find(self, photo: Image) -> Warp:
        return find_faces(photo, self.detector)[0].warp

    def table(self, name: str, title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Print a Markdown table, and save it as `name`.md."""
        cells = [head, ["---"] * len(head), *rows]
        text = f"## {title}\n\n" + "".join(f"| {' | '.join(map(str, row))} |\n" for row in cells)
        (self._out / f"{name}.md").write_text(text)
        click.echo(text)

    def plot(
        self, name: str, across: str, up: str, lines: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    ) -> None:
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.subplots()
        for label, (x, y) in lines.items():
            axes.plot(x, y, marker="o", markersize=3, label=label)
        axes.set(xlabel=across, ylabel=up)
        axes.legend()
        figure.savefig(self._out / f"{name}.png", dpi=130)

    def sheet(self, name: str, head: Sequence[str], rows: Iterable[Sequence[Image]]) -> None:
        """Save rows of equally large grey or BGR pictures, with a title over each column."""
        tiles = [[np.clip(tile, 0, 255).astype(np.uint8) for tile in row] for row in rows]
        width = tiles[0][0].shape[1]
        titles = [np.full((18, width, 3), 255, np.uint8) for _ in head]
        for strip, title in zip(titles, head, strict=True):
            cv2.putText(strip, title, (2, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 0))
        coloured = [[tile if tile.ndim == 3 else np.dstack([tile] * 3) for tile in row] for row in tiles]
        cv2.imwrite(str(self._out / f"{name}.png"), np.vstack([np.hstack(row) for row in (titles, *coloured)]))
