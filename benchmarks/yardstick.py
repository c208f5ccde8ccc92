"""The acceptance scenes, their scorer and the baseline, which live with the research data."""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import cv2

from harness.needs import ROOT, SHARED
from harness.servers import FACEOCC


@dataclass(frozen=True)
class Yardstick:
    shared: Path
    out: Path
    """Where scenes and galleries are kept between runs."""

    def module(self, name: str) -> ModuleType:
        cv2.utils.logging.setLogLevel(0)
        sys.dont_write_bytecode = True
        sys.path.append(str(self.shared / "yardstick"))
        return importlib.import_module(name)

    def scene(self, name: str, *, tuning: bool = False) -> Path:
        """The scene's video, rendered if it is not there yet. Its ground truth lies beside it."""
        out, data, field = self.out / "tuning" if tuning else self.out, self.shared / "data", self.module("field")
        if not (out / f"{name}.json").exists():
            if name in (*field.ONE_CAST, *field.TROUPES, *field.WIDE):
                field.render(name, out, 0, lambda one: data / one / ("tuning" if tuning else "cast"))
            else:
                self.module("scenes").render(name, data, out, 0, tuning)
        return out / f"{name}.mp4"

    def second(self, name: str) -> Path:
        """A staged scene with the second cast."""
        out = self.out / "second"
        if not (out / f"{name}.json").exists():
            self.module("scenes").render(name, self.shared / "data" / "second", out, 0)
        return out / f"{name}.mp4"

    def gallery(self, people: Path, profile: str = "neural") -> Path:
        """A data folder in which `faceocc enroll` has enrolled a folder of people."""
        data = people.with_name(f"{people.name}-{profile}")
        settings = {**os.environ, "FACEOCC_RECOGNITION__PROFILE": profile}
        enrolled = subprocess.run([*FACEOCC, "enroll", "--data", data, people], env=settings, capture_output=True)
        if enrolled.returncode not in (0, 3):
            raise click.ClickException(enrolled.stderr.decode())
        return data

    def score(self, video: Path, events: Iterable[dict[str, Any]]) -> dict[str, Any]:
        return self.module("score").score(truth_of(video), events)

    def baseline(self, measure: str, video: Path) -> dict[str, Any]:
        script = self.shared / "yardstick" / "baseline.py"
        return json.loads(subprocess.check_output([sys.executable, script, measure, video.parent, video.stem]))


def people_of(video: Path) -> Path:
    """The folder of photos to enrol for a scene."""
    own = video.with_name(f"{video.stem}-people")
    return own if own.exists() else video.with_name("people")


def truth_of(video: Path) -> list[dict[str, Any]]:
    return json.loads(video.with_suffix(".json").read_text())


def benchmark(parts: dict[str, Callable[[Yardstick], None]], summary: str | None) -> click.Command:
    """A command that runs the named parts, or all of them."""

    @click.command(help=summary)
    @click.argument("names", nargs=-1, type=click.Choice(list(parts)))
    @click.option("--shared", default=SHARED, type=click.Path(exists=True, path_type=Path))
    @click.option("--out", default=ROOT / "build" / "scenes", type=click.Path(path_type=Path))
    def command(names: tuple[str, ...], shared: Path, out: Path) -> None:
        os.environ.setdefault("FACEOCC_MODELS", str(shared.resolve() / "models"))
        out.mkdir(parents=True, exist_ok=True)
        for name in names or parts:
            parts[name](Yardstick(shared.resolve(), out.resolve()))

    return command


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row as soon as it is measured."""
    click.echo(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        click.echo(f"| {' | '.join(map(str, row))} |")
