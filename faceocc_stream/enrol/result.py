"""What enrolment answers."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Result:
    """What became of one file."""

    name: str
    source: str
    status: Literal["added", "unchanged", "refused"]
    photos: int = 0
    """How many were added: a video gives several."""
    reason: str = ""
    resembles: str | None = None
    """The other person whom a refused file shows."""
    forcible: bool = False
    """Whether `force` would enrol a refused file."""
