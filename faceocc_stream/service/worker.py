"""Where every worker starts, wherever it is placed."""

import socket
from typing import NoReturn

from faceocc_stream.service.camera_worker import CameraWorker
from faceocc_stream.service.link import Link
from faceocc_stream.service.messages import CameraJob, RecogniserJob
from faceocc_stream.service.recogniser_worker import RecogniserWorker


def work(connection: socket.socket) -> NoReturn:
    """Do the job that arrives on `connection`, then end the process. No password is ever on a command line."""
    link = Link(connection)

    def do_job() -> None:
        job = link.receive()
        if isinstance(job, CameraJob):
            CameraWorker(job, link).run()
        elif isinstance(job, RecogniserJob):
            RecogniserWorker(job, link).run()

    link.run(do_job)
