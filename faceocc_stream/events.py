"""The events that subscribers receive.

A pipeline leaves `epoch` and `seq` at their defaults, and whoever publishes the event stamps them.
"""

from datetime import UTC, datetime
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Outcome: TypeAlias = Literal["recognized", "unknown", "not_seen_well", "interrupted"]


class BaseEvent(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    epoch: str = ""
    seq: int = 0
    type: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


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
    person_id: str


class IdentityUnknown(IdentityEvent):
    type: Literal["identity.unknown"] = "identity.unknown"


class IdentityRetracted(TrackEvent):
    type: Literal["identity.retracted"] = "identity.retracted"
    person: str
    person_id: str


class TrackEnded(TrackEvent):
    type: Literal["track.ended"] = "track.ended"
    outcome: Outcome
    person: str | None = None
    person_id: str | None = None


class CameraEvent(BaseEvent):
    type: Literal["camera.up", "camera.down"]
    camera: str
    reason: str


class Heartbeat(BaseEvent):
    type: Literal["heartbeat"] = "heartbeat"


Event: TypeAlias = Annotated[
    TrackStarted | IdentityRecognized | IdentityUnknown | IdentityRetracted | TrackEnded | CameraEvent | Heartbeat,
    Field(discriminator="type"),
]
