"""Events as a camera's process would report them."""

import numpy as np

from faceocc_stream.events import IdentityRecognized, IdentityRetracted, TrackEnded, TrackStarted
from faceocc_stream.service.protocol.messages import EventReport
from faceocc_stream.store.gallery import Gallery, Portrait


def enrol(connection, name):
    gallery = Gallery(connection)
    gallery.add(name, [Portrait(np.zeros((112, 112), np.uint8), np.zeros(4, np.float32), name.encode().hex())], "none")
    return gallery.find(name)


def _where(track, camera):
    return {"camera": camera, "pts": 1.0, "track": str(track), "box": (1, 2, 3, 4)}


def started(track, camera="door"):
    return EventReport(TrackStarted(**_where(track, camera)))


def recognized(track, person, camera="door"):
    evidence = {"score": 0.7, "visible": 0.5, "coverage": 0.9, "frames": 4}
    return EventReport(
        IdentityRecognized(**_where(track, camera), **evidence, person=person.name, person_id=person.person_id)
    )


def retracted(track, person, camera="door"):
    return EventReport(IdentityRetracted(**_where(track, camera), person=person.name, person_id=person.person_id))


def ended(track, person=None, camera="door"):
    who = (
        {"outcome": "recognized", "person": person.name, "person_id": person.person_id}
        if person
        else {"outcome": "unknown"}
    )
    return EventReport(TrackEnded(**_where(track, camera), **who))


def visit(track, person, camera="door"):
    return [started(track, camera), recognized(track, person, camera), ended(track, person, camera)]
