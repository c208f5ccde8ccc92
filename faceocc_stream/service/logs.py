"""The daemon's log: on standard error, in a form that suits journald, and never with a camera's password."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterable
from datetime import UTC, datetime

_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3, logging.CRITICAL: 2}
_LOGIN = re.compile(r"(?<=://)\S+@")
_secrets: set[str] = set()


def hide(secrets: Iterable[str]) -> None:
    _secrets.update(secrets)


def scrub(text: str) -> str:
    """Messages are written without passwords. This is for what a library or a traceback might add."""
    for secret in sorted((secret for secret in tuple(_secrets) if secret in text), key=len, reverse=True):
        # A short one is hidden only where it stands alone, or the stars in other words would spell it out.
        text = re.sub(re.escape(secret) if len(secret) > 5 else rf"(?<![\w.]){re.escape(secret)}(?![\w.])", "***", text)
    return _LOGIN.sub("***@", text)


class Formatter(logging.Formatter):
    def __init__(self, log_format: str, journald: bool) -> None:
        super().__init__()
        self._json = log_format == "json"
        self._journald = journald

    def format(self, record: logging.LogRecord) -> str:
        message = scrub(super().format(record))
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level = record.levelname.lower()
        if self._json:
            camera = {"camera": record.camera} if hasattr(record, "camera") else {}
            message = json.dumps({"time": time, "level": level, "message": message, **camera})
        elif not self._journald:
            message = f"{time} {level:<8} {message}"
        if self._journald:  # it adds the time itself, and takes each line's priority from a prefix
            return "\n".join(f"<{_PRIORITIES.get(record.levelno, 6)}>{line}" for line in message.splitlines())
        return message


def set_up(log_format: str) -> None:
    stream = os.fstat(sys.stderr.fileno())
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(log_format, os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("faceocc_stream").setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a full disk under the log must not stop the daemon
