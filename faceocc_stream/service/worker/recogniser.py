"""A recogniser's process: it holds the encoder and the gallery's features, and answers the looks of its machine."""

import secrets
import sys
import time

import numpy as np
import zmq

from faceocc_stream import models
from faceocc_stream.faces import FACE_SIZE
from faceocc_stream.identify.look import Look
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.service.protocol.messages import (
    QUESTIONS,
    Answer,
    GalleryNews,
    Loaded,
    RecogniserAddress,
    RecogniserJob,
    RecogniserStatus,
    encode,
)
from faceocc_stream.service.worker.channel import LOADING_S, STUCK_S, Channel, give_way

STALE_S = 4.0
"""With no news of the gallery for this long, someone in it may have been forgotten."""


class RecogniserWorker:
    def __init__(self, job: RecogniserJob, channel: Channel) -> None:
        self._job = job
        self._channel = channel
        self._looks = self._revision = 0
        self._seconds = 0.0
        self._informed_s: float | None = None

    def run(self) -> None:
        channel = self._channel
        channel.start("pulse", lambda: channel.beat(self._status))
        with channel.within(LOADING_S):
            encoder = models.load_encoder(self._job.recognition)
            channel.send(Loaded(encoder.name))
            recogniser = Recogniser(encoder)
            shape = (FACE_SIZE, FACE_SIZE)
            recogniser.match(Look(np.indices(shape, np.uint8).sum(0, np.uint8), np.ones(shape, bool)))  # a warm-up
        router, address = _listen()
        give_way()
        poller = zmq.Poller()
        poller.register(router, zmq.POLLIN)
        poller.register(channel.connection.fileno(), zmq.POLLIN)
        while True:
            if channel.waiting or channel.connection.fileno() in dict(poller.poll()):
                news = channel.receive()
                if not isinstance(news, GalleryNews):
                    return
                if news.changes:
                    with channel.within(LOADING_S):
                        news.changes.apply(recogniser)
                    self._revision = news.changes.revision
                if self._informed_s is None:
                    channel.send(address)
                self._informed_s = time.monotonic()
            else:
                with channel.within(STUCK_S):
                    self._answer(router, recogniser)

    def _answer(self, router: zmq.Socket[bytes], recogniser: Recogniser) -> None:
        camera, body = router.recv_multipart()
        question, began_s = QUESTIONS.decode(body), time.monotonic()
        if began_s > question.expires_s:
            return
        match = None
        if self._informed_s is not None and began_s - self._informed_s < STALE_S:
            match = recogniser.match(question.look)
            self._looks += 1
            self._seconds += time.monotonic() - began_s
        router.send_multipart([camera, encode(Answer(question.number, match))])

    def _status(self) -> RecogniserStatus:
        status = RecogniserStatus(self._looks, self._seconds, self._revision)
        self._looks -= status.looks
        self._seconds = max(0.0, self._seconds - status.seconds)
        return status


def _listen() -> tuple[zmq.Socket[bytes], RecogniserAddress]:
    """A socket that leaves nothing on disk and that no other machine can reach.

    Any local user could connect to it, but CURVE's handshake needs the key, which only the supervisor is told.
    """
    router: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
    key, router.curve_secretkey = zmq.curve_keypair()
    router.curve_server = True
    router.bind(f"ipc://@faceocc-{secrets.token_hex(12)}" if sys.platform == "linux" else "tcp://127.0.0.1:*")
    return router, RecogniserAddress(router.getsockopt_string(zmq.LAST_ENDPOINT), key)
