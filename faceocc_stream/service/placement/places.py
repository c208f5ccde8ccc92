"""Where workers run. `local` forks them on this machine, and `cluster` leaves it to Ray."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

NoRoom: TypeAlias = Callable[[str], Awaitable[None]]


class WorkerLost(Exception):
    """The worker's process is gone, or out of reach. The message says how."""


@dataclass(frozen=True)
class Machine:
    id: str
    name: str
    cores: int


@dataclass(frozen=True)
class Needs:
    cpus: float = 0.0
    labels: tuple[str, ...] = ()
    """The machine must carry one of these, if there are any."""
    machine: Machine | None = None


class Place(Protocol):
    """The place of one worker, through all its restarts, and a stream of bytes to and from it."""

    async def start(self, no_room: NoRoom) -> Machine:
        """Wait for a fresh process that runs `worker.main.work`. `no_room` is told if there is nowhere to put it."""
        ...

    async def read(self) -> bytes:
        """Some bytes, at least one. This, `write` and `start` raise `WorkerLost`."""
        ...

    async def write(self, data: bytes) -> None: ...

    def kill(self) -> None:
        """End the process, if there is one. `start` may follow."""
        ...

    def release(self) -> None:
        """Give the place up for good."""
        ...


class Placement(Protocol):
    def place(self, title: str, needs: Needs) -> Place: ...

    def close(self) -> None: ...
