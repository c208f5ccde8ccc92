"""Files of the data folder are for their owner only."""

import os


def owner_only(name: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(name, flags, 0o600)
