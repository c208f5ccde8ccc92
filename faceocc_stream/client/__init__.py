"""Follow a daemon's events, in order and without gaps or duplicates.

with Client("tcp://127.0.0.1:5556") as client:
    for event in client:  # or: async for
        if isinstance(event, IdentityRecognized):
            print(event.person, "at", event.camera)
"""

import json
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import zmq
import zmq.asyncio
from pydantic import ValidationError

from faceocc_stream.client.follower import Follower, Gap
from faceocc_stream.errors import FaceoccError
from faceocc_stream.events import EVENTS, Event, Position
from faceocc_stream.net import keys
from faceocc_stream.net.addresses import Endpoints

__all__ = ["OLDEST", "Client", "Gap", "Position"]

log = logging.getLogger(__name__)
OLDEST = Position("", 0)
SILENT_S = 8.0
_STEP_MS = 100


class Client:
    """An iterator, for `for` and for `async for`, of typed events, and of a `Gap` wherever some cannot be had.

    It outlasts restarts of the daemon and of the network. Use it from one thread at a time.

    `after` is where to begin: a `position` saved earlier, or `OLDEST`. Without it, events begin now.
    `token` or `token_file` gives the read token, which replay needs. On the daemon's machine its owner needs neither.
    `server_key` and `secret_key` are the files for CURVE.
    """

    def __init__(
        self,
        endpoint: str = "tcp://127.0.0.1:5556",
        *,
        after: Position | None = None,
        token: str | None = None,
        token_file: Path | None = None,
        server_key: Path | None = None,
        secret_key: Path | None = None,
    ) -> None:
        self.position = after
        """Just after the last event delivered. Save it to go on from there another time."""
        try:
            self._endpoints = Endpoints.parse(endpoint)
        except ValueError as error:
            raise FaceoccError(f"the endpoint {error}") from None
        if bool(server_key) != bool(secret_key):
            raise FaceoccError("CURVE needs both the daemon's public key and your secret key")
        self._curve = (keys.public_key(server_key), *keys.key_pair(secret_key)) if server_key and secret_key else None
        self._token = _read(token_file) if token_file else token or ""
        self._token_file = token_file
        self._may_look = self._endpoints.local and not token
        self._needs_replay = bool(token or token_file or after)
        self._follower = Follower(after, time.monotonic())
        self._heard_s: float | None = time.monotonic()
        self._stepped_s = time.monotonic()
        self._context = zmq.Context()
        self._live = self._connect(zmq.SUB, self._endpoints.events)
        self._live.subscribe(b"")
        self._replay = self._connect(zmq.DEALER, self._endpoints.replay)
        self._sockets = [(self._live, zmq.POLLIN), (self._replay, zmq.POLLIN)]

    def receive(self, timeout_s: float | None = None) -> Event | Gap | None:
        """The next event, or None if there is none in time."""
        deadline_s = None if timeout_s is None else time.monotonic() + timeout_s
        while not (item := self._step()):
            left_ms = _STEP_MS if deadline_s is None else 1000 * (deadline_s - time.monotonic())
            if left_ms <= 0:
                return None
            zmq.zmq_poll(self._sockets, round(min(_STEP_MS, left_ms + 0.5)))
        return item

    def __iter__(self) -> Iterator[Event | Gap]:
        return iter(self.receive, None)

    def __aiter__(self) -> AsyncIterator[Event | Gap]:
        return self

    async def __anext__(self) -> Event | Gap:
        """Cancelling this loses nothing."""
        poller = zmq.asyncio.Poller()
        for socket, flags in self._sockets:
            poller.register(socket, flags)
        while not (item := self._step()):
            await poller.poll(_STEP_MS)
        return item

    def close(self) -> None:
        self._context.destroy(linger=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, kind: int, endpoint: str) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = self._context.socket(kind)
        socket.immediate = kind == zmq.DEALER  # a request that waited in a queue would be out of date
        socket.ipv6 = "[" in endpoint
        socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 5, 2  # finds a dead peer
        if self._curve:
            socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = self._curve
        try:
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise FaceoccError(f"cannot connect to {endpoint}: {zmq.strerror(error.errno or 0).lower()}") from None
        return socket

    def _step(self) -> Event | Gap | None:
        """Do what can be done without waiting."""
        follower, before_s, self._stepped_s = self._follower, self._stepped_s, time.monotonic()
        if self._heard_s and self._stepped_s - before_s > 1:  # it was the caller who was away
            self._heard_s = self._stepped_s
        try:
            while not follower.ready and self._replay.poll(0):
                number, _, body = self._replay.recv_multipart()
                if follower.awaits(int(number)):
                    self._answered(int(number), json.loads(body))
                    self._heard_s = time.monotonic()
            while not follower.ready and self._live.poll(0):
                follower.hear(EVENTS.validate_json(self._live.recv_multipart()[-1]))
                self._heard_s = self._heard_s if follower.behind else time.monotonic()
        except ValidationError:
            raise FaceoccError(f"{self._endpoints.events} sends events that this release cannot read") from None
        if self._replay.poll(0, zmq.POLLOUT) and (request := follower.request(time.monotonic())):
            body = json.dumps({"token": self._token, **request[1]}).encode()
            with suppress(zmq.Again):  # the follower asks again in time
                self._replay.send_multipart([b"%d" % request[0], b"", body], zmq.NOBLOCK)
        if not follower.ready:
            if self._heard_s and time.monotonic() - self._heard_s > SILENT_S:
                self._heard_s = None
                silent = self._endpoints.replay if follower.behind else self._endpoints.events
                log.warning("no word from %s: is `faceocc run` there, and does it admit this user or key?", silent)
            return None
        if not isinstance(item := follower.ready.popleft(), Gap):
            self.position = Position(item.epoch, item.seq)
        return item

    def _answered(self, number: int, reply: dict[str, object]) -> None:
        if "error" not in reply:
            self._follower.answered(number, reply)
        elif reply["error"] != "denied":
            raise FaceoccError(f"replay was refused: {reply['message']}")
        elif (token := self._newer_token(reply.get("token_file"))) not in ("", self._token):
            self._token = token
            self._follower.settle()
        elif self._needs_replay:
            raise FaceoccError(f"{self._endpoints.replay} needs its read token: `faceocc token` prints it there")
        else:
            self._follower.denied()

    def _newer_token(self, hint: object) -> str:
        """The token as it is on disk now. A daemon on this machine says where that is, and only its owner can look."""
        path = self._token_file
        if not path and self._may_look and isinstance(hint, str) and Path(hint).name == "read.token":
            path = Path(hint)
        with suppress(FaceoccError):
            return _read(path) if path else ""
        return ""


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(256).strip()
    except OSError as error:
        raise FaceoccError(f"{path}: {str(error.strerror).lower()}") from None
