"""The sockets that the daemon listens on. Each failure is one line that names the address."""

import logging
import os
import socket
from contextlib import suppress
from pathlib import Path

import zmq
import zmq.asyncio
from zmq.auth.asyncio import AsyncioAuthenticator

from faceocc_stream.errors import FaceoccError
from faceocc_stream.net import keys, peers
from faceocc_stream.net.addresses import Endpoints, HostPort
from faceocc_stream.service.publish.admission import Admission
from faceocc_stream.settings.config import Config

log = logging.getLogger(__name__)
MAX_REQUEST_BYTES = 4096


def listen_on(address: HostPort) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(tuple(address), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise FaceoccError(f"cannot listen on {address}: {cause.lower()}") from None


class Subscribers:
    """Who may connect. The folder is read at each handshake, so a key works as soon as it is put there."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise FaceoccError(f"curve.subscribers: {folder} is not a folder")
        self._folder = folder

    def callback(self, domain: str, key: bytes) -> bool:
        for path in self._folder.glob("*.key"):
            with suppress(FaceoccError, OSError):
                if keys.public_key(path) == key:
                    return True
        return False


class EventSockets:
    """The PUB socket, and the ROUTER socket that replay is asked on. Make and use them on the event loop."""

    def __init__(self, config: Config) -> None:
        self.endpoints, curve = Endpoints.parse(config.events), config.curve
        self._group = peers.group_id(config.events_group)
        self._context = zmq.asyncio.Context()
        self._authenticator: AsyncioAuthenticator | None = None
        self._pair: tuple[bytes, bytes] | None = None
        try:
            if curve:
                self._pair = keys.key_pair(curve.secret_key)
                self._authenticator = AsyncioAuthenticator(self._context)
                self._authenticator.configure_curve_callback(credentials_provider=Subscribers(curve.subscribers))
                self._authenticator.start()
            self.events = self._bind(zmq.PUB if curve else zmq.XPUB, self.endpoints.events, backlog=10_000)
            self.replay = self._bind(zmq.ROUTER, self.endpoints.replay, backlog=4)
        except BaseException:
            self.close()
            raise

    async def admit(self) -> None:
        """Let subscribers in, unless their keys have done so."""
        if not self._pair:
            await Admission(self.events, self.endpoints.events, self._group).serve()

    def close(self) -> None:
        if self._authenticator:
            self._authenticator.stop()
        self._context.destroy(linger=500)

    def _bind(self, kind: int, endpoint: str, backlog: int) -> zmq.asyncio.Socket:
        bound = self._context.socket(kind)
        bound.sndhwm = backlog
        bound.rcvhwm = 100
        bound.maxmsgsize = MAX_REQUEST_BYTES
        bound.ipv6 = "[" in endpoint
        bound.tcp_keepalive = 1
        if kind == zmq.XPUB:
            bound.xpub_manual = 1
        if self._pair:
            bound.curve_publickey, bound.curve_secretkey = self._pair
            bound.curve_server = True
        if endpoint.startswith("ipc://") and _answers(endpoint.removeprefix("ipc://")):  # ZeroMQ would take it over
            raise FaceoccError(f"cannot listen on {endpoint}: address already in use")
        try:
            bound.bind(endpoint)
        except zmq.ZMQError as error:
            role = " (replay uses the port after the events')" if kind == zmq.ROUTER else ""
            raise FaceoccError(f"cannot listen on {endpoint}{role}: {zmq.strerror(error.errno or 0).lower()}") from None
        if endpoint.startswith("ipc://") and not endpoint.startswith("ipc://@"):
            self._share(Path(endpoint.removeprefix("ipc://")))
        return bound

    def _share(self, path: Path) -> None:
        try:
            if path.stat().st_gid != self._group:
                os.chown(path, -1, self._group)
            path.chmod(0o660)
        except PermissionError:
            group = peers.group_name(self._group)
            raise FaceoccError(f"cannot give {path} to the group {group}: make the daemon's user a member") from None


def _answers(path: str) -> bool:
    """Whether something listens at `path`. ZeroMQ deletes whatever is there, so any other file is refused."""
    if os.path.lexists(path) and not Path(path).is_socket():
        raise FaceoccError(f"cannot listen on ipc://{path}: it is a file, and not a socket")
    with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
        probe.connect(path)
        return True
    return False
