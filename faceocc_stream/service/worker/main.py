"""Where every worker starts, wherever it is placed."""

import socket
from typing import NoReturn

from faceocc_stream.service.protocol.messages import CameraJob, RecogniserJob
from faceocc_stream.service.worker.camera import CameraWorker
from faceocc_stream.service.worker.channel import Channel
from faceocc_stream.service.worker.recogniser import RecogniserWorker


def work(connection: socket.socket) -> NoReturn:
    """Do the job that arrives on `connection`, then end the process. No password is ever on a command line."""
    channel = Channel(connection)

    def do_job() -> None:
        job = channel.receive()
        if isinstance(job, CameraJob):
            CameraWorker(job, channel).run()
        elif isinstance(job, RecogniserJob):
            RecogniserWorker(job, channel).run()

    channel.run(do_job)
