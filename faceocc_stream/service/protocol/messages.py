"""What the supervisor and its workers say to each other.

A message is MessagePack, checked against its type on arrival. An array in it is a typed header and a raw buffer.
Nothing is pickled.
"""

from collections import Counter
from typing import Any, TypeAlias, get_origin

import msgspec
import numpy as np
from pydantic import BaseModel

from faceocc_stream.events import EVENTS, BaseEvent, CameraState
from faceocc_stream.identify.look import Look, Match
from faceocc_stream.net.addresses import CameraUrl
from faceocc_stream.service.protocol.status import Scene
from faceocc_stream.service.protocol.usage import Usage
from faceocc_stream.settings.options import Recognition, Zones
from faceocc_stream.store.changes import Changes
from faceocc_stream.tracking.stats import Stats


class Message(msgspec.Struct, tag=True):
    pass


class CameraJob(Message):
    """The first order that a camera's process gets. Any change to it restarts the process."""

    name: str
    url: CameraUrl
    ffmpeg: dict[str, str | int]
    loop: bool
    zones: Zones
    recognition: Recognition
    snapshots: bool


class RecogniserJob(Message):
    recognition: Recognition


class RecogniserAddress(Message):
    """How to reach one recogniser. The key is known only to the daemon's own processes."""

    endpoint: str
    key: bytes


class Recognisers(Message):
    """Those that are ready on the camera's machine."""

    addresses: list[RecogniserAddress]


class GalleryNews(Message):
    """Sent every second, changes or not: a recogniser that hears nothing names nobody."""

    changes: Changes | None


class Show(Message):
    picture: bool


class Stop(Message):
    pass


Order: TypeAlias = CameraJob | RecogniserJob | Recognisers | GalleryNews | Show | Stop


class Loaded(Message):
    """The networks are in memory."""

    encoder: str = ""


class CameraStatus(Message):
    """A camera's last second."""

    decoded: int
    dropped: dict[str, int]
    backlog_s: float
    overloaded: bool
    size: tuple[int, int] | None
    stats: list[Stats]


class RecogniserStatus(Message):
    looks: int
    seconds: float
    revision: int
    """Of the gallery that it holds."""


class Pulse(Message):
    usage: Usage
    hung: bool
    status: CameraStatus | RecogniserStatus


class Condition(Message):
    state: CameraState
    reason: str


class EventReport(Message):
    event: BaseEvent
    arrived: float | None = None
    """The Unix time at which the deciding frame arrived."""
    snapshot: bytes = b""
    """A JPEG of the track, where the operator keeps them."""


class Shown(Message):
    picture: bool
    scene: Scene | None


class Failed(Message):
    """A worker's last words. It writes no log of its own, which keeps Ray's logs clean."""

    reason: str
    traceback: str
    """Empty for a fault that the operator can put right."""


Report: TypeAlias = Loaded | RecogniserAddress | Pulse | Condition | EventReport | Shown | Failed


class Question(Message):
    number: int
    expires_s: float
    """On the machine's monotonic clock. After that nobody waits for the answer."""
    look: Look


class Answer(Message):
    number: int
    match: Match | None


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    raise NotImplementedError(f"cannot send a {type(value).__name__}")


def _typed(kind: Any, value: Any) -> object:
    kind = get_origin(kind) or kind
    if kind is np.ndarray:
        dtype, shape, buffer = value
        return np.frombuffer(buffer, dtype).reshape(shape).copy()
    if kind is Counter:
        return Counter(value)
    return EVENTS.validate_json(value) if kind is BaseEvent else kind.model_validate_json(value)


encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode
ORDERS: msgspec.msgpack.Decoder[Order] = msgspec.msgpack.Decoder(Order, dec_hook=_typed)
REPORTS: msgspec.msgpack.Decoder[Report] = msgspec.msgpack.Decoder(Report, dec_hook=_typed)
QUESTIONS = msgspec.msgpack.Decoder(Question, dec_hook=_typed)
ANSWERS = msgspec.msgpack.Decoder(Answer, dec_hook=_typed)


def framed(message: Message) -> bytes:
    """`message` after its length, for a stream of bytes."""
    body = encode(message)
    return len(body).to_bytes(4) + body


class Unframer:
    """Cuts a stream of bytes back into messages."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        self._buffer += chunk
        bodies = []
        while len(self._buffer) >= (end := 4 + int.from_bytes(self._buffer[:4])):
            bodies.append(bytes(self._buffer[4:end]))
            del self._buffer[:end]
        return bodies
