"""Finds the faces in a photo of any size."""

from dataclasses import replace

import cv2
import numpy as np

from faceocc_stream.detect.detectors import Detection, Detector, distinct
from faceocc_stream.faces import (
    CENTRE,
    FACE_SIZE,
    TEMPLATE,
    Image,
    Mask,
    apply,
    compose,
    crop,
    distance,
    fit_warp,
    similarity,
)
from faceocc_stream.stitch.lucas_kanade import blur_known

SIZES = ((960, 1.0), (200, 2.0))
"""The longest side at which a photo is searched, and how far it may be enlarged towards that: once for faces in a
group, and once for a face that fills the frame or for a thumbnail."""


def find_faces(photo: Image, detector: Detector) -> list[Detection]:
    """Every face in a uint8 photo, largest first."""
    found = []
    for scale in sorted({min(most, side / max(photo.shape[:2])) for side, most in SIZES}):
        size = np.maximum(np.round(np.array(photo.shape[1::-1]) * scale), 1).astype(int)
        small = cv2.resize(photo, tuple(size), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        small = cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX)  # a dim photo hides its face from the detector
        margin = 32
        padded = cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=[128] * 3)
        back = similarity(1 / scale, ((0.5 - margin) / scale - 0.5) * (1 + 1j))
        found += [replace(one, warp=compose(back, one.warp)) for one in detector.detect(padded, min_score=0.6)]
    settled = [settle(photo, one, detector) for one in distinct(found)]
    return sorted(settled, key=lambda one: -one.width)


def settle(photo: Image, rough: Detection, detector: Detector) -> Detection:
    """Average the landmarks found in an upright close view and in its mirror image, which steadies them."""
    side, margin = FACE_SIZE + 48, 24
    window = compose(rough.warp, similarity(1, -margin * (1 + 1j)))
    view, marks, turns = crop(photo, window, side), [], []
    for mirrored in (False, True):
        for one in detector.detect(view[:, ::-1].copy() if mirrored else view):
            if np.linalg.norm(apply(one.warp, CENTRE) - CENTRE - margin) < 20:
                points = apply(one.warp, TEMPLATE)
                marks.append(points[[1, 0, 2, 4, 3]] * (-1, 1) + (side - 1, 0) if mirrored else points)
                turns.append(-one.turn if mirrored else one.turn)
    if not marks:
        return rough
    warp = compose(window, fit_warp(TEMPLATE, np.mean(marks, axis=0)))
    return replace(rough, warp=warp, turn=float(np.mean(turns)))


def face_score(face: Image, visible: Mask, detector: Detector) -> float:
    """How sure the detector is that an aligned picture is a face.

    Its gaps are smoothed over, because a fill from the face prior would make a face of anything.
    """
    picture, known = (
        cv2.resize(one.astype(np.float32), (56, 56), interpolation=cv2.INTER_AREA) for one in (face, visible)
    )
    around = blur_known(picture, known, 2)
    picture = np.where(known > 0.5, picture, np.where(around > 1, around, cv2.mean(face, visible.view(np.uint8))[0]))
    padded = cv2.copyMakeBorder(picture.astype(np.uint8), 20, 20, 20, 20, cv2.BORDER_REPLICATE)
    expected = similarity(0.5, 20 + 20j)
    return max(
        (one.score for one in detector.detect(padded, min_score=0.2) if distance(one.warp, expected) < 0.25), default=0
    )
