"""Decides whether a photo shows one face well enough to enrol, and says why not."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceocc_stream.detect.detectors import Detection, Detector
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import (
    CENTRE,
    FACE_WIDTH,
    OVAL,
    WHOLE,
    Floats,
    Image,
    Warp,
    apply,
    crop,
    grey,
    in_picture,
    scale_of,
    share,
    unit,
)
from faceocc_stream.identify.enhance import clarity

# Each limit lies near where a photo stops helping, and well below ordinary poor photos: see docs/enrolment.md.
MIN_WIDTH = 24
MIN_CLARITY = 0.5
"""Of `enhance.clarity`, which foretells recognition better than sharpness alone does."""
MIN_VISIBLE = 0.62
MIN_CONTRAST = 4.0
RIVAL_SIZE = 0.7
"""A face at least this share of the largest one's width might as well be the subject."""
EDGE = 0.1
"""In face widths. A bystander is this near the picture's edge, and this much nearer than the subject."""
UPRIGHT = 1.8
"""A face whose detector score and presence add up to this is the right way up. Otherwise the other ways are tried."""


@dataclass(frozen=True)
class Candidate:
    crop: Image
    turn: float
    clarity: float
    merit: float
    """Higher for a larger, clearer and more open face. Only for ranking the frames of one video."""


class PoorPhoto(FaceoccError):
    """There is one face, and it is not good enough. `candidate` is there for whoever insists."""

    def __init__(self, reason: str, candidate: Candidate) -> None:
        super().__init__(reason)
        self.candidate = candidate


def signature(face: Image) -> Floats:
    """A unit vector whose product with another is near 1 only for all but the same picture."""
    small = cv2.resize(grey(face)[20:112, 16:96], (20, 23), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    small -= small.mean()
    return unit(small)


def judge_photo(photo: Image, detector: Detector) -> Candidate:
    """The face that a BGR or grey photo is of, upright. A `FaceoccError` says why there is none to enrol."""
    photo, faces = _upright(photo, detector)
    if not faces:
        raise FaceoccError("no face found")
    subject = _subject(faces, photo)
    return judge_face(photo, subject.warp, turn=subject.turn)


def judge_face(photo: Image, warp: Warp, width: float | None = None, *, turn: float = 0.0) -> Candidate:
    """The same for the face at `warp`. Give `width` where the picture was enlarged from a face that wide."""
    width, face, inside = width or FACE_WIDTH * scale_of(warp), crop(photo, warp), in_picture(warp, photo.shape)
    reading, clear = load_locator().read(photo, warp), clarity(face, WHOLE)
    visible = share(inside & (reading.belief_at(warp) > 0.5))
    candidate = Candidate(face, turn, clear, clear**4 * visible**2 * reading.presence * min(width, FACE_WIDTH))
    faults = {
        f"too small: {int(width)} pixels wide, and at least {MIN_WIDTH} are needed": width < MIN_WIDTH,
        "too dark or washed out": grey(face)[OVAL].std() < MIN_CONTRAST,
        "cut off by the edge of the picture": share(inside) < MIN_VISIBLE,
        f"covered: only {visible:.0%} of it shows": visible < MIN_VISIBLE,
        "too blurred or grainy": clear < MIN_CLARITY,
    }
    if fault := next((fault for fault, found in faults.items() if found), None):
        raise PoorPhoto(f"the face is {fault}", candidate)
    return candidate


def _upright(photo: Image, detector: Detector) -> tuple[Image, list[Detection]]:
    """The photo, turned by the quarter turns that give the surest face, and its faces.

    A detector finds some faces upside down too, and all of those are alike to a recogniser.
    """
    tries = []
    for quarters in range(4):
        turned = np.ascontiguousarray(np.rot90(photo, quarters))
        faces = find_faces(turned, detector)
        surest = max((one.score + load_locator().read(turned, one.warp).presence for one in faces[:3]), default=0)
        tries.append((surest, turned, faces))
        if surest >= UPRIGHT:
            break
    return max(tries, key=lambda one: one[0])[1:]


def _subject(faces: list[Detection], photo: Image) -> Detection:
    """The one face that a photo is of, given them all, largest first.

    That is the face much larger than the others, or the one in the middle while its rivals are at the picture's edge.
    """
    size = np.array(photo.shape[1::-1])

    def room(face: Detection) -> float:
        corner, extent = np.reshape(face.box, (2, 2))
        return float(min(*corner, *(size - corner - extent)) / face.width)

    def at_edge(face: Detection) -> bool:
        return room(face) < EDGE

    def central(face: Detection) -> bool:
        return bool(np.abs(apply(face.warp, CENTRE) / size - 0.5).max() < 0.15) and not at_edge(face)

    largest = faces[0]
    rivals = [face for face in faces if face.width >= RIVAL_SIZE * largest.width]
    inner = [face for face in rivals if not at_edge(face)]
    if len(inner) == 1 and central(inner[0]) and sum(room(face) > room(inner[0]) - EDGE for face in rivals) == 1:
        return inner[0]
    if len(rivals) > 1:
        raise FaceoccError(f"several faces of similar size: crop it to one of the {len(rivals)}")
    if not inner and any(central(face) and face.width >= 0.4 * largest.width for face in faces[1:]):
        raise FaceoccError("several faces, the largest at the edge: crop it to one")
    return largest
