"""Reading the configuration again when one of its files changes."""

from collections.abc import Mapping
from pathlib import Path

from faceocc_stream.settings.config import Config, load_config


class SettingsSource:
    """The file, the variables and the flags that the daemon was started with."""

    def __init__(self, path: Path | None, flags: Mapping[str, object]) -> None:
        self._path = path
        self._flags = flags
        self._password_files: list[Path] = []
        self._loaded = self._seen = self._stamps()

    def load(self) -> Config:
        before = self._stamps()
        try:
            config = load_config(self._path, self._flags)
            self._password_files = [one.password_file for one in config.cameras.values() if one.password_file]
            return config
        finally:
            self._loaded = self._seen = before[:1] + self._stamps()[1:]

    def changed(self) -> bool:
        """Whether a file has changed and then stayed as it is since the last call: an editor may be halfway."""
        before, self._seen = self._seen, self._stamps()
        return before == self._seen != self._loaded

    def _stamps(self) -> list[object]:
        return [_stamp(path) for path in (self._path, *self._password_files)]


def _stamp(path: Path | None) -> object:
    try:
        return path and ((status := path.stat()).st_ino, status.st_ctime_ns, status.st_size)
    except OSError:
        return None
