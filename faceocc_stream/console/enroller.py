"""Enrols uploads in a child process, so that no file can stall or crash the daemon and no network is loaded in it.

The child starts with the first upload, and ends when it has been idle for a while or when the daemon goes.
"""

import asyncio
import io
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from faceocc_stream.enrol.result import Result
from faceocc_stream.faces import Face
from faceocc_stream.parallel import Advance, Child, ChildDied
from faceocc_stream.settings.config import Config
from faceocc_stream.settings.options import Recognition
from faceocc_stream.store.database import opened
from faceocc_stream.store.gallery import Gallery

if TYPE_CHECKING:
    from faceocc_stream.enrol.examine import Examiner

IDLE_S = 60.0
PATIENCE_S = 300.0
"""For one file, from its first byte to the verdict."""


@dataclass(frozen=True)
class Job:
    """Enrol `name` from an uploaded file, or else from an aligned face."""

    name: str
    source: str
    force: bool
    face: Face | None = None
    face_width: float = 0.0


_Request: TypeAlias = tuple[Path, Recognition, Job, bytearray]


class Enroller:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._child: Child[_Request, Result] | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def enrol(self, config: Config, job: Job, read: Callable[[], Awaitable[bytearray]] | None = None) -> Result:
        """Do one job at a time. `read` fetches the file only then, so that memory holds one upload at most."""
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                async with asyncio.timeout(PATIENCE_S):
                    self._child = child = self._child or Child(_Work(), "enroller")  # it starts while the file arrives
                    content = await read() if read else bytearray()
                    return await asyncio.to_thread(child, (config.data, config.recognition, job, content))
            except BaseException as error:
                self._stop()
                if isinstance(error, OSError | ChildDied):
                    cause = "took too long" if isinstance(error, TimeoutError) else "crashed or ran out of memory"
                    return Result(job.name, job.source, "refused", reason=f"reading it {cause}")
                raise
            finally:
                self._idle = asyncio.get_running_loop().call_later(IDLE_S, self._stop)

    def _stop(self) -> None:
        if self._child:
            self._child.close()
        self._child = None


class _Work:
    """What the child does. It keeps its networks from one job to the next."""

    _examiner: "Examiner | None" = None

    def __call__(self, request: _Request, advance: Advance) -> Result:
        from faceocc_stream.enrol.enrolment import Enrolment
        from faceocc_stream.enrol.examine import Examiner

        data, recognition, job, content = request
        if self._examiner is None:
            os.nice(5)  # cameras come first
        if self._examiner is None or self._examiner.recognition != recognition:
            self._examiner = Examiner(recognition)
        with io.BytesIO(content) as file, opened(data) as connection:
            gallery = Gallery(connection, "console")
            if job.face is None:
                finding = self._examiner.file(job.source, file, gallery.digests(job.name))
            else:
                finding = self._examiner.face(job.source, job.face, job.face_width)
            [result] = Enrolment(gallery, self._examiner).add(job.name, [finding], force=job.force)
        return result
