"""The events that subscribers receive.

A pipeline leaves `epoch` and `seq` at their defaults, and whoever publishes the event stamps them.
"""

from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple, TypeAlias
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_serializer

Outcome: TypeAlias = Literal["recognized", "unknown", "not_seen_well", "interrupted"]
CameraState: TypeAlias = Literal[
    "starting", "watching", "unreachable", "refused", "not_found", "not_video", "frozen", "dropped", "corrupt", "dark",
    "covered", "ended", "crashed", "hung", "no_room", "removed", "stopped",
]  # fmt: skip
"""Only `watching` is up."""


class Position(NamedTuple):
    """Just after the event with this `epoch` and `seq`. The empty epoch comes before all others."""

    epoch: str
    seq: int


class BaseEvent(BaseModel):
    model_config = ConfigDict(
        frozen=True, serialize_by_alias=True, validate_by_name=True, json_schema_serialization_defaults_required=True
    )

    schema_version: Literal[1] = Field(default=1, alias="schema")
    epoch: str = ""
    seq: int = 0
    type: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC), json_schema_extra={"format": "date-time"})

    @field_serializer("time", when_used="json")
    def _to_the_millisecond(self, time: datetime) -> str:
        return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def topic(self) -> str:
        """The first ZeroMQ frame. The last slash keeps a subscription to `door` from matching `door2`."""
        camera = getattr(self, "camera", None)
        return f"{self.type}/" if camera is None else f"{self.type}/{quote(camera, safe='')}/"

    def to_json(self) -> str:
        return self.model_dump_json()


class TrackEvent(BaseEvent):
    camera: str
    pts: float
    track: str
    box: tuple[int, int, int, int]


class TrackStarted(TrackEvent):
    type: Literal["track.started"] = "track.started"


class IdentityEvent(TrackEvent):
    score: float
    visible: float
    coverage: float
    frames: int


class IdentityRecognized(IdentityEvent):
    type: Literal["identity.recognized"] = "identity.recognized"
    person: str
    """Empty, like `person_id`, in the journal's events about someone who has since been forgotten."""
    person_id: str
    repeat: bool = False
    """Whether this camera saw the same person within its cooldown."""


class IdentityUnknown(IdentityEvent):
    type: Literal["identity.unknown"] = "identity.unknown"


class IdentityRetracted(TrackEvent):
    type: Literal["identity.retracted"] = "identity.retracted"
    person: str
    person_id: str


class TrackEnded(TrackEvent):
    type: Literal["track.ended"] = "track.ended"
    outcome: Outcome
    person: str | None = Field(default=None, exclude_if=lambda value: value is None)
    person_id: str | None = Field(default=None, exclude_if=lambda value: value is None)


class CameraEvent(BaseEvent):
    type: Literal["camera.up", "camera.down"]
    camera: str
    state: CameraState
    reason: str
    """The cause, in plain words."""


class Heartbeat(BaseEvent):
    type: Literal["heartbeat"] = "heartbeat"


Event: TypeAlias = Annotated[
    TrackStarted | IdentityRecognized | IdentityUnknown | IdentityRetracted | TrackEnded | CameraEvent | Heartbeat,
    Field(discriminator="type"),
]
EVENTS: TypeAdapter[Event] = TypeAdapter(Event)
"""`EVENTS.validate_json` parses any event."""


def json_schema() -> dict[str, object]:
    """What docs/events.schema.json holds."""
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A faceocc event"}
    return {**header, **EVENTS.json_schema(mode="serialization")}
