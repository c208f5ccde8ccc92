"""Google's BlazeFace as a detector, through MediaPipe. It is optional, and never chosen by default."""

import logging
import weakref
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from faceocc_stream.detect.detectors import Detection, distinct
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Image, coloured, fit_warp

RECIPE = ("pip install absl-py certifi flatbuffers matplotlib", "pip install --no-deps mediapipe~=1.5")
"""A plain install would bring the GUI build of OpenCV, which overwrites the headless one."""
NOTICE = (
    "MediaPipe sends usage metrics to Google, and has no switch for that. "
    "Block this program's outside traffic, or unset recognition.mediapipe_model."
)
KEYPOINTS = np.array([[36.7, 53.1], [75.5, 52.9], [55.3, 74.4], [55.9, 93.5]])
"""Where BlazeFace puts the eyes, the nose and the middle of the mouth on an aligned face."""
SMALLEST_WINDOW = 192
"""The network sees 128 pixels and needs a face a sixth as wide, so this window finds faces 32 pixels wide."""
MIN_SCORE = 0.3

log = logging.getLogger(__name__)


class MediaPipe:
    def __init__(self, path: Path) -> None:
        log.warning(NOTICE)
        try:
            import mediapipe
        except ImportError as error:
            raise FaceoccError(f"cannot import MediaPipe ({error}): run `{'` and `'.join(RECIPE)}`") from None
        self._library, vision = mediapipe, mediapipe.tasks.vision
        model = mediapipe.tasks.BaseOptions(model_asset_buffer=path.read_bytes())
        try:
            options = vision.FaceDetectorOptions(model, min_detection_confidence=MIN_SCORE)
            self._detector = vision.FaceDetector.create_from_options(options)
        except OSError as error:
            raise FaceoccError(f"cannot load MediaPipe ({error}): on Debian, install libegl1 and libgles2") from None
        except (RuntimeError, ValueError):
            raise FaceoccError(f"{path} is not a BlazeFace model that MediaPipe can load") from None
        weakref.finalize(self, self._detector.close)  # left to the interpreter's last moments, closing fails

    def detect(self, image: Image, *, min_score: float = 0.5) -> list[Detection]:
        found = []
        for rows, columns in windows(*image.shape[:2]):
            rgb = cv2.cvtColor(coloured(image[rows, columns]), cv2.COLOR_BGR2RGB)
            size, corner = np.array(rgb.shape[1::-1]), np.array([columns.start, rows.start])
            for face in self._detector.detect(self._library.Image(self._library.ImageFormat.SRGB, rgb)).detections:
                points = np.array([(point.x, point.y) for point in face.keypoints[:4]]) * size - 0.5 + corner
                one = Detection(fit_warp(KEYPOINTS, points), face.categories[0].score)
                if one.width < size.max() / 2 or rgb.shape[:2] == image.shape[:2]:  # else a wider window sees it better
                    found.append(one)
        return distinct([one for one in found if one.score >= min_score])


def windows(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    """The whole picture, then squares of half the size each time, overlapping by a third or more."""
    side = max(height, width)
    while True:
        counts = (int(np.ceil(1.5 * max(length - side, 0) / side)) + 1 for length in (height, width))
        starts = (
            np.linspace(0, length - side, n, dtype=int) for length, n in zip((height, width), counts, strict=True)
        )
        for top, left in product(*starts):
            yield slice(top, top + side), slice(left, left + side)
        if side <= SMALLEST_WINDOW:
            return
        side = max(side // 2, SMALLEST_WINDOW)
