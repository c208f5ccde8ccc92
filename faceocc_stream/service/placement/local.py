"""Workers as processes of this machine, forked from a server that has already imported what they need."""

import asyncio
import multiprocessing
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.process import BaseProcess

import psutil
from setproctitle import setproctitle

from faceocc_stream.parallel import die_with
from faceocc_stream.service.placement.places import Machine, Needs, NoRoom, WorkerLost


class LocalPlacement:
    """Make this first: the fork server then imports its libraries while the supervisor imports its own."""

    def __init__(self) -> None:
        os.environ.setdefault("MALLOC_ARENA_MAX", "2")  # an arena for each thread fragments, and grows on reconnects
        forkserver.set_forkserver_preload(["faceocc_stream.service.worker.preload"])
        forkserver.ensure_running()
        self._machine = Machine("local", socket.gethostname(), os.cpu_count() or 1)
        self._starter = ThreadPoolExecutor(1, "start")

    def place(self, title: str, needs: Needs) -> "LocalPlace":
        return LocalPlace(title, self._machine, self._starter)

    def close(self) -> None:
        for process in psutil.Process().children(recursive=True):  # the fork server would linger for a while
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._starter.shutdown(cancel_futures=True)


class LocalPlace:
    def __init__(self, title: str, machine: Machine, starter: ThreadPoolExecutor) -> None:
        self._title = title
        self._machine = machine
        self._starter = starter
        self._process: BaseProcess | None = None
        self._reader: asyncio.StreamReader
        self._writer: asyncio.StreamWriter | None = None

    async def start(self, no_room: NoRoom) -> Machine:
        try:
            ours, theirs = socket.socketpair()
            self._reader, self._writer = await asyncio.open_connection(sock=ours)
            self._process = await asyncio.get_running_loop().run_in_executor(self._starter, self._fork, theirs)
        except (OSError, EOFError) as error:
            raise WorkerLost(f"its process could not be started: {error}") from None
        return self._machine

    def _fork(self, connection: socket.socket) -> BaseProcess:
        with connection:
            process = multiprocessing.get_context("forkserver").Process(target=_child, args=(connection, self._title))
            process.start()
        return process

    async def read(self) -> bytes:
        with suppress(OSError):
            if chunk := await self._reader.read(1 << 16):
                return chunk
        raise WorkerLost("its process ended")

    async def write(self, data: bytes) -> None:
        if self._writer and not self._writer.is_closing():
            self._writer.write(data)
            with suppress(OSError):  # `read` tells of the loss, after the worker's last words
                await self._writer.drain()

    def kill(self) -> None:
        if self._process:
            self._process.kill()
        if self._writer:
            self._writer.transport.abort()
        self._process = self._writer = None

    release = kill


def _child(connection: socket.socket, title: str) -> None:
    from faceocc_stream.service.worker.main import work  # here, because the supervisor needs none of it

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the supervisor sees to the rest
    setproctitle(f"faceocc {title}")
    if parent := multiprocessing.parent_process():
        die_with(parent.sentinel)
    connection.setblocking(True)
    work(connection)
