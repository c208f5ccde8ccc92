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
from faceocc_stream.service.link import LOADING_S, STUCK_S, Link, give_way
from faceocc_stream.service.messages import (
    QUESTIONS,
    Answer,
    Door,
    GalleryNews,
    Loaded,
    RecogniserJob,
    RecogniserStatus,
    encode,
)

STALE_S = 4.0
"""With no news of the gallery for this long, someone in it may have been forgotten."""


class RecogniserWorker:
    def __init__(self, job: RecogniserJob, link: Link) -> None:
        self._job = job
        self._link = link
        self._looks = self._revision = 0
        self._seconds = 0.0
        self._informed_s: float | None = None

    def run(self) -> None:
        link = self._link
        link.start("pulse", lambda: link.beat(self._status))
        with link.within(LOADING_S):
            encoder = models.load_encoder(self._job.recognition)
            link.send(Loaded(encoder.name))
            recogniser = Recogniser(encoder, self._job.recognition)
            shape = (FACE_SIZE, FACE_SIZE)
            recogniser.match(Look(np.indices(shape, np.uint8).sum(0, np.uint8), np.ones(shape, bool)))  # a warm-up
        router, door = _open_door()
        give_way()
        poller = zmq.Poller()
        poller.register(router, zmq.POLLIN)
        poller.register(link.connection.fileno(), zmq.POLLIN)
        while True:
            if link.waiting or link.connection.fileno() in dict(poller.poll()):
                news = link.receive()
                if not isinstance(news, GalleryNews):
                    return
                if news.changes:
                    with link.within(LOADING_S):
                        news.changes.apply(recogniser)
                    self._revision = news.changes.revision
                if self._informed_s is None:
                    link.send(door)
                self._informed_s = time.monotonic()
            else:
                with link.within(STUCK_S):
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


def _open_door() -> tuple[zmq.Socket[bytes], Door]:
    """A socket that leaves nothing on disk and that no other machine can reach.

    Any local user could connect to it, but CURVE's handshake needs the key, which only the supervisor is told.
    """
    router: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
    key, router.curve_secretkey = zmq.curve_keypair()
    router.curve_server = True
    router.bind(f"ipc://@faceocc-{secrets.token_hex(12)}" if sys.platform == "linux" else "tcp://127.0.0.1:*")
    return router, Door(router.getsockopt_string(zmq.LAST_ENDPOINT), key)
