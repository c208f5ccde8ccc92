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
    Face,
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

# Each limit lies near where a photo stops helping, and well below ordinary poor photos: see docs/enrolment.md.
MIN_WIDTH = 24
MIN_SHARPNESS = 1.4
SHAKEN_SHARPNESS = 1.7
"""The higher limit for a face that is much softer in one direction than in another, as when the camera moved."""
MIN_VISIBLE = 0.62
MIN_CONTRAST = 4.0
RIVAL_SIZE = 0.7
"""A face at least this share of the largest one's width might as well be the subject."""


@dataclass(frozen=True)
class Candidate:
    crop: Image
    merit: float
    """Higher for a larger, sharper and more open face. Only for ranking the frames of one video."""


def sharpness(face: Face) -> Floats:
    """Fine detail against coarse, across, down and along both diagonals.

    Each is 1 for a face with no fine detail and about 2.5 for a sharp one, whatever the brightness and contrast.
    """
    curvatures = []
    for sigma in (1.4, 3.0):
        down, across = np.gradient(cv2.GaussianBlur(face.astype(np.float32), (0, 0), sigma))
        (xy, xx), yy = np.gradient(across), np.gradient(down, axis=0)
        curvatures.append(np.array([one[OVAL].std() for one in (xx, yy, xx + yy + 2 * xy, xx + yy - 2 * xy)]))
    ratios: Floats = curvatures[0] / (curvatures[1] + 1e-6)
    return ratios


def signature(face: Image) -> Floats:
    """A unit vector whose product with another is near 1 only for all but the same picture."""
    small = cv2.resize(grey(face)[20:112, 16:96], (20, 23), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    small -= small.mean()
    return unit(small)


def judge_photo(photo: Image, detector: Detector) -> Candidate:
    """The face that a BGR or grey photo is of. A `FaceoccError` says why there is none to enrol."""
    luma = grey(photo)
    faces = find_faces(luma, detector)
    if not faces:
        raise FaceoccError("no face found")
    return judge_face(photo, _subject(faces, luma).warp)


def judge_face(photo: Image, warp: Warp, width: float | None = None) -> Candidate:
    """The same for the face at `warp`. Give `width` where the picture was enlarged from a face that wide."""
    width = width or FACE_WIDTH * scale_of(warp)
    if width < MIN_WIDTH:
        raise FaceoccError(f"the face is too small: {int(width)} pixels wide, and at least {MIN_WIDTH} are needed")
    aligned = crop(photo, warp)
    face = grey(aligned)
    if face[OVAL].std() < MIN_CONTRAST:
        raise FaceoccError("the face is too dark or washed out")
    sharp, *_, sharpest = sorted(sharpness(face).tolist())
    if sharp < MIN_SHARPNESS or sharp < min(SHAKEN_SHARPNESS, 0.75 * sharpest):
        raise FaceoccError("the face is too blurred")
    inside = in_picture(warp, photo.shape)
    if share(inside) < MIN_VISIBLE:
        raise FaceoccError("the face is cut off by the edge of the picture")
    reading = load_locator().read(grey(photo), warp)
    shows = inside & (reading.belief_at(warp) > 0.5)
    if (visible := share(shows)) < MIN_VISIBLE:
        raise FaceoccError(f"the face is covered: only {visible:.0%} of it shows")
    return Candidate(aligned, (sharp - 1) * visible**2 * reading.presence * min(width, FACE_WIDTH))


def _subject(faces: list[Detection], photo: Image) -> Detection:
    """The one face that a photo is of, given them all, largest first.

    That is the face much larger than the others, or the one in the middle while its rivals are at the picture's edge.
    """
    size = np.array(photo.shape[::-1])

    def at_edge(face: Detection) -> bool:
        corner, extent = np.reshape(face.box, (2, 2))
        return bool(min(*corner, *(size - corner - extent)) < 0.1 * face.width)

    def central(face: Detection) -> bool:
        return bool(np.abs(apply(face.warp, CENTRE) / size - 0.5).max() < 0.15) and not at_edge(face)

    largest = faces[0]
    rivals = [face for face in faces if face.width >= RIVAL_SIZE * largest.width]
    inner = [face for face in rivals if not at_edge(face)]
    if len(inner) == 1 and central(inner[0]):
        return inner[0]
    if len(rivals) > 1:
        raise FaceoccError(f"several faces of similar size: crop it to one of the {len(rivals)}")
    if not inner and any(central(face) and face.width >= 0.4 * largest.width for face in faces[1:]):
        raise FaceoccError("several faces, the largest at the edge: crop it to one")
    return largest
