"""Enrols uploads in a child process, so that no file can stall or crash the daemon and no network is loaded in it.

The child starts with the first upload, and ends when it has been idle for a while or when the daemon goes.
"""

import asyncio
import io
import os
import subprocess
import sys
import weakref
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from faceocc_stream.config import Config
from faceocc_stream.database import opened
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Face
from faceocc_stream.gallery.result import Result
from faceocc_stream.gallery.store import Gallery
from faceocc_stream.options import Recognition

IDLE_S = 60.0
PATIENCE_S = 300.0
"""For one file, from its first byte to the verdict."""


@dataclass(frozen=True)
class Job:
    """Enrol `name` from a file, which follows the job as raw bytes, or else from an aligned face."""

    name: str
    source: str
    force: bool
    face: Face | None = None
    face_width: float = 0.0


class Enroller:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._pipe: Connection | None = None
        self._end: Callable[[], object] = lambda: None
        self._idle: asyncio.TimerHandle | None = None

    async def enrol(self, config: Config, job: Job, read: Callable[[], Awaitable[bytearray]] | None = None) -> Result:
        """Do one job at a time. `read` fetches the file only then, so that memory holds one upload at most."""
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                async with asyncio.timeout(PATIENCE_S):
                    pipe = self._pipe or self._start()  # it loads while the file arrives
                    content = await read() if read else bytearray()
                    answer = await asyncio.to_thread(_ask, pipe, (config.data, config.recognition, job), content)
            except BaseException as error:
                self._stop()
                if isinstance(error, OSError | EOFError):
                    cause = "took too long" if isinstance(error, TimeoutError) else "crashed or ran out of memory"
                    return Result(job.name, job.source, "refused", reason=f"reading it {cause}")
                raise
            self._idle = asyncio.get_running_loop().call_later(IDLE_S, self._stop)
        if isinstance(answer, FaceoccError):
            raise answer
        return answer

    def _start(self) -> Connection:
        self._pipe, theirs = Pipe()
        with theirs:
            program = f"from {__name__} import serve; serve({theirs.fileno()})"
            child = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        self._end = weakref.finalize(self, _kill, child)  # also runs at exit
        return self._pipe

    def _stop(self) -> None:
        self._end()
        self._pipe = None  # closed once a thread that may still wait on it has woken


def _kill(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    child.wait()


def _ask(pipe: Connection, request: tuple[Path, Recognition, Job], content: bytearray) -> Result | FaceoccError:
    pipe.send(request)
    pipe.send_bytes(content)
    answer: Result | FaceoccError = pipe.recv()
    return answer


def serve(descriptor: int) -> None:
    """The child's whole life."""
    from faceocc_stream.gallery.enrolment import Enrolment
    from faceocc_stream.gallery.examine import Examiner

    os.nice(5)  # cameras come first
    examiner = None
    with closing(Connection(descriptor)) as pipe, suppress(EOFError, ConnectionError):
        while True:
            data, recognition, job = pipe.recv()
            file = io.BytesIO(pipe.recv_bytes())
            if examiner is None or examiner.recognition != recognition:
                examiner = Examiner(recognition)
            try:
                with file, opened(data) as connection:
                    gallery = Gallery(connection, "console")
                    if job.face is None:
                        finding = examiner.file(job.source, file, gallery.digests(job.name))
                    else:
                        finding = examiner.face(job.source, job.face, job.face_width)
                    [result] = Enrolment(gallery, examiner).add(job.name, [finding], force=job.force)
                pipe.send(result)
            except FaceoccError as error:
                pipe.send(error)
