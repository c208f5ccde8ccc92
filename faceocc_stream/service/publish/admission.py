"""Without keys, only some accounts of this machine may hear events. A subscription counts once it is applied here."""

import asyncio
import logging
import os
import socket
from contextlib import suppress

import zmq
import zmq.asyncio

from faceocc_stream.net import peers
from faceocc_stream.net.addresses import HostPort

log = logging.getLogger(__name__)
CANCEL, SUBSCRIBE = b"\0", b"\1"
MAX_REMEMBERED = 1000


class Admission:
    """For an XPUB socket in manual mode, where a subscription is applied to the peer of the last one received."""

    def __init__(self, events: zmq.asyncio.Socket, endpoint: str, group: int) -> None:
        self._events, self._group = events, group
        self._port = HostPort.parse(endpoint.removeprefix("tcp://")).port if endpoint.startswith("tcp://") else None
        self._verdicts: dict[int, bool] = {}
        """By the inode of each connection."""
        self._refused: set[int] = set()

    async def serve(self) -> None:
        muddled = False
        while True:
            frame = await self._events.recv(copy=False)
            kind, topic = frame.bytes[:1], frame.bytes[1:]
            # Any other message, which only a forger sends, makes libzmq pair those in its queue with the wrong peers.
            muddled |= kind not in (CANCEL, SUBSCRIBE) or frame.more
            with suppress(OSError, zmq.ZMQError), self._connection(frame) as connection:
                if await self._admits(connection):
                    if muddled:
                        connection.shutdown(socket.SHUT_RDWR)  # it connects and subscribes again by itself
                    else:
                        self._events.set(zmq.SUBSCRIBE if kind == SUBSCRIBE else zmq.UNSUBSCRIBE, topic)
            muddled = muddled and bool(await self._events.poll(0))
            await asyncio.sleep(0)

    def _connection(self, frame: zmq.Frame) -> socket.socket:
        """A copy of the one that a message came by. If that has closed, its number may be anything's by now."""
        descriptor = os.dup(int(frame.get(zmq.SRCFD)))
        try:
            return socket.socket(fileno=descriptor)
        except OSError:
            os.close(descriptor)
            raise

    async def _admits(self, connection: socket.socket) -> bool:
        address = connection.getsockname()
        if (address[1] if isinstance(address, tuple) else None) != self._port or not address:
            return False
        if (inode := os.fstat(connection.fileno()).st_ino) not in self._verdicts:
            if len(self._verdicts) > MAX_REMEMBERED:
                self._verdicts.clear()
            self._verdicts[inode] = await asyncio.to_thread(self._judge, connection)
        return self._verdicts[inode]

    def _judge(self, connection: socket.socket) -> bool:
        if (user := peers.user_of(connection)) is None:
            return False
        if user in (0, os.geteuid()) or peers.belongs(user, self._group):
            return True
        if user not in self._refused:
            self._refused.add(user)
            name, group = peers.user_name(user), peers.group_name(self._group)
            log.warning(
                "refused a subscriber of the user %s, who is not in the group %s. To admit them, run "
                "`usermod -aG %s %s` or set events_group, then restart the subscriber", name, group, group, name,
            )  # fmt: skip
        return False
