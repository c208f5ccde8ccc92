"""What the commands that work on files and the gallery share."""

import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeVar

import click

from faceocc_stream.errors import FaceoccError

if TYPE_CHECKING:
    from tqdm import tqdm

    from faceocc_stream.identify.features import Encoder
    from faceocc_stream.store.changes import Changes

Command = TypeVar("Command", bound=Callable[..., object])

jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1, 1024), metavar="N", help="How many processes to use.  [default: one a core]"
)


def png_option(flag: str, default: str, explanation: str) -> Callable[[Command], Command]:
    """An option for where to save a picture, which the command takes as `picture`. It is checked before any work."""

    def check(context: click.Context, option: click.Parameter, path: Path) -> Path:
        require_paths((path.parent,))
        if path.suffix.lower() != ".png":
            raise FaceoccError(f"{flag} writes PNG, and {path} does not end in .png")
        return path

    kind = click.Path(path_type=Path, dir_okay=False)
    return click.option(
        flag,
        "picture",
        type=kind,
        default=default,
        show_default=True,
        metavar="OUT.png",
        help=explanation,
        callback=check,
    )


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def progress(label: str, total: int) -> "tqdm[NoReturn]":
    """A bar on standard error, if that is a terminal and the work takes a while."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% {bar} {elapsed}, {remaining} left"
    return tqdm(desc=label, total=total + 1e-6, bar_format=layout, disable=None, leave=False, delay=0.3, miniters=0)


def say(line: str, *, err: bool = True) -> None:
    """Print one line clear of any bar. Control characters, as from a file's name, are shown and not obeyed."""
    from tqdm import tqdm

    shown = "".join(
        letter if letter >= " " and not "\ud800" <= letter <= "\udfff" else ascii(letter)[1:-1] for letter in line
    )
    with tqdm.external_write_mode(sys.stderr if err else sys.stdout):
        click.echo(shown, err=err)


def require_paths(paths: tuple[Path, ...]) -> None:
    """Stop before any work is done if one is missing."""
    from faceocc_stream.net.addresses import without_logins

    for path in paths:
        if not path.exists():
            raise FaceoccError(f"{without_logins(str(path))}: no such file or folder")


def has_database(data: Path) -> bool:
    from faceocc_stream.store.database import FILE_NAME

    return (data / FILE_NAME).exists()


@contextmanager
def existing_database(data: Path) -> Iterator[sqlite3.Connection]:
    """For commands that must not make a data folder out of a mistyped name."""
    from faceocc_stream.store.database import opened

    if not has_database(data):
        raise FaceoccError(f"there is no gallery in {data}: is --data right?")
    with opened(data) as connection:
        yield connection


def read_gallery(data: Path, encoder: "Encoder") -> "Changes":
    """Everyone enrolled, which may be nobody, with a bar if their features must first be made for a new model."""
    from faceocc_stream.store.changes import Changes
    from faceocc_stream.store.gallery import Gallery

    if not has_database(data):
        return Changes(0, [], [], 0)
    with existing_database(data) as connection, progress("Encoding the gallery for this model", 1) as bar:
        return Gallery(connection).complete_changes(encoder, 0, lambda done, total: bar.update(1 / total))
