"""Face detectors. Each says where a face is as a warp, so that the later stages need not know which one ran."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import cv2
import numpy as np

from faceocc_stream.detect.locator import load_locator
from faceocc_stream.faces import (
    FACE_WIDTH,
    Box,
    Image,
    Warp,
    box_of,
    coloured,
    fit_face,
    grey,
    scale_of,
    similarity,
)
from faceocc_stream.networks import Network, roomy


@dataclass(frozen=True)
class Detection:
    warp: Warp
    score: float
    """From 0 to 1, on the scale of the network that found it."""
    network: Literal["detector", "locator"] = "detector"
    turn: float = 0.0

    @property
    def box(self) -> Box:
        return box_of(self.warp)

    @property
    def width(self) -> float:
        """From cheek to cheek, in the picture's pixels."""
        return FACE_WIDTH * scale_of(self.warp)


class Detector(Protocol):
    def detect(self, image: Image, *, min_score: float = 0.5) -> list[Detection]:
        """The faces in a uint8 picture, BGR or grey, surest first."""
        ...


def distinct(detections: list[Detection]) -> list[Detection]:
    """The detector's before the locator's, surest first, and without those that overlap an earlier one."""
    ranks = [one.score + (one.network == "detector") for one in detections]
    kept = cv2.dnn.NMSBoxes([one.box for one in detections], ranks, 0, 0.3)
    return [detections[index] for index in kept]


class YuNet:
    """OpenCV Zoo's YuNet, which finds faces about 10 to 300 pixels wide."""

    STRIDES = (8, 16, 32)

    def __init__(self, path: Path) -> None:
        self._network = Network(path, (1, 3, -1, -1))

    def detect(self, image: Image, *, min_score: float = 0.5) -> list[Detection]:
        height, width = roomy(*image.shape[:2])
        batch = np.zeros((1, 3, height, width), np.float32)
        batch[0, :, : image.shape[0], : image.shape[1]] = coloured(image).transpose(2, 0, 1)
        outputs = self._network(batch)  # classes, objectness, boxes and landmarks, each for the three strides
        boxes, scores, landmarks = [], [], []
        for level, stride in enumerate(self.STRIDES):
            kind, objectness, box, marks = (output[0] for output in outputs[level::3])
            squared = (kind * objectness).ravel()
            cells = np.flatnonzero(squared >= min_score**2)
            if len(cells):
                origin = np.stack(np.divmod(cells, width // stride)[::-1], axis=1)
                size = np.exp(box[cells, 2:]) * stride
                boxes += np.hstack([(origin + box[cells, :2]) * stride - size / 2, size]).tolist()
                scores += np.sqrt(squared[cells]).tolist()
                landmarks += list((marks[cells].reshape(-1, 5, 2) + origin[:, None]) * stride)
        kept = cv2.dnn.NMSBoxes(boxes, scores, 0, 0.3)
        fits = ((*fit_face(landmarks[index]), scores[index]) for index in kept)
        return [Detection(warp, score, turn=turn) for warp, turn, score in fits]


class Cascades:
    """OpenCV's frontal Haar cascade, which finds upright faces at least 24 pixels wide and gives no landmarks.

    The locator turns each square into a warp, and weeds out what is no face.
    """

    def __init__(self) -> None:
        folder = Path(cv2.__file__).parent / "data"
        self._cascade = cv2.CascadeClassifier(str(folder / "haarcascade_frontalface_alt2.xml"))
        self._locator = load_locator()

    def detect(self, image: Image, *, min_score: float = 0.5) -> list[Detection]:
        boxes, votes = self._cascade.detectMultiScale2(grey(image), scaleFactor=1.15, minNeighbors=1, minSize=(24, 24))
        found = []
        for (x, y, side, _), count in zip(boxes, votes, strict=True):
            scale = side / 101  # where the cascade's square lies on the template
            warp = similarity(scale, complex(x, y) - scale * complex(6, 13.5))
            reading = self._locator.read(image, self._locator.read(image, warp).warp)
            found.append(Detection(reading.warp, float(count / (count + 1)) * min(1, 3 * reading.presence)))
        return distinct([one for one in found if one.score >= min_score])
