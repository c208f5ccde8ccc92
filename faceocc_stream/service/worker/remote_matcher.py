"""The camera's side of the exchange with recognisers."""

import time

import zmq

from faceocc_stream.errors import RecogniserUnavailable
from faceocc_stream.identify.look import Look, Match
from faceocc_stream.service.protocol.messages import ANSWERS, Question, RecogniserAddress, encode

PATIENCE_S = 2.0
REST_S = 1.0
"""After a look goes unanswered, others fail at once for this long, so that tracking goes on."""


class RemoteMatcher:
    """Sends each look to the next of this machine's recognisers. For use by one thread."""

    def __init__(self) -> None:
        self._socket = zmq.Context().socket(zmq.DEALER)
        self._socket.linger = 0
        self._socket.immediate = True
        self._socket.sndhwm = 4
        self._socket.sndtimeo = 250
        self._socket.curve_publickey, self._socket.curve_secretkey = zmq.curve_keypair()
        self._endpoints: set[str] = set()
        self._number = 0
        self._resting_until_s = 0.0

    def use(self, addresses: list[RecogniserAddress]) -> None:
        keys = {address.endpoint: address.key for address in addresses}
        for endpoint in self._endpoints - keys.keys():
            self._socket.disconnect(endpoint)
        for endpoint in keys.keys() - self._endpoints:
            self._socket.curve_serverkey = keys[endpoint]
            self._socket.connect(endpoint)
            self._resting_until_s = 0.0
        self._endpoints = set(keys)

    def match(self, look: Look) -> Match:
        if self._endpoints and time.monotonic() >= self._resting_until_s:
            if match := self._ask(look):
                return match
            self._resting_until_s = time.monotonic() + REST_S
        raise RecogniserUnavailable("no recogniser answered")

    def _ask(self, look: Look) -> Match | None:
        self._number += 1
        expires_s = time.monotonic() + PATIENCE_S
        try:
            self._socket.send(encode(Question(self._number, expires_s, look)))
        except zmq.Again:
            return None
        while self._socket.poll(max(0, round(1000 * (expires_s - time.monotonic())))):
            answer = ANSWERS.decode(self._socket.recv())
            if answer.number == self._number:  # not a late answer, about another face
                return answer.match
        return None
