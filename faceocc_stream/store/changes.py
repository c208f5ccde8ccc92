"""What a recogniser needs to catch up with the gallery. Fields are arrays, strings and numbers only."""

from dataclasses import dataclass
from typing import Protocol

from faceocc_stream.faces import Floats


class Roster(Protocol):
    def put(self, person_id: str, name: str, features: list[Floats]) -> None: ...

    def remove(self, person_id: str) -> None: ...


@dataclass(frozen=True)
class Enrolled:
    person_id: str
    name: str
    features: list[Floats]
    """One array for each photo."""


@dataclass(frozen=True)
class Changes:
    revision: int
    """Where these bring a recogniser to, and what to ask from next time."""
    people: list[Enrolled]
    removed: list[str]
    """The ids of people who are gone. A recogniser may never have known some."""
    lacking: int
    """How many photos are left out for want of cached features: cache them, and ask again from the same revision."""

    def apply(self, recogniser: Roster) -> None:
        for person_id in self.removed:
            recogniser.remove(person_id)
        for person in self.people:
            recogniser.put(person.person_id, person.name, person.features)
