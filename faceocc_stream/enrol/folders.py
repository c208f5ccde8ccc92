"""Lists the files in folders of photos, without the clutter that desktops, phones and file servers leave there."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from faceocc_stream.errors import FaceoccError
from faceocc_stream.store.names import clean_name

_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin", "lost+found"}
_SIDECARS = (".aae", ".xmp", ".json", ":zone.identifier")


def _entries(folder: Path) -> list[Path]:
    named = ((entry, entry.name.lower()) for entry in folder.iterdir())
    return sorted(
        entry for entry, name in named if not (name.startswith(".") or name in _CLUTTER or name.endswith(_SIDECARS))
    )


def files_in(paths: Iterable[Path], *, within: frozenset[str] = frozenset()) -> Iterator[Path]:
    """Each path that is no folder, and every file below each that is one, in a fixed order."""
    for path in paths:
        if not path.is_dir():
            yield path
        elif (real := os.path.realpath(path)) not in within:  # a link may lead back up
            yield from files_in(_entries(path), within=within | {real})


def people_in(folder: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """The files of each person in `folder/<name>/`, and the files that lie in `folder` itself."""
    people: dict[str, list[Path]] = {}
    loose = []
    for entry in _entries(folder):
        if not entry.is_dir():
            loose.append(entry)
            continue
        try:
            people.setdefault(clean_name(entry.name), []).extend(files_in([entry]))
        except FaceoccError as error:
            raise FaceoccError(f"rename the folder {str(entry)!a}: {error}") from None
    return people, loose
