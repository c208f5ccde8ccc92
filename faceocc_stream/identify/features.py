"""Turns faces into the vectors that SRC compares: embeddings (`neural`) or pixels (`classic`)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, OVAL, Face, Floats, Image, Mask, grey, unit
from faceocc_stream.identify.gaps import GAPS, nearest_gap
from faceocc_stream.networks import Network
from faceocc_stream.stitch.lucas_kanade import blur_known

COHORT = Path(__file__).parent.parent / "data" / "cohort.npz"
PAINT = 100
VERSION = 1
"""Part of each encoder's name. Raise it when features change, so that cached ones are made again."""


@dataclass(frozen=True)
class Probe:
    vector: Floats
    known: Floats
    """1 for each entry of `vector` that counts, and 0 for each that is missing."""
    gap: int
    """Which row of an enrolled photo's features it is comparable with."""


class Encoder(Protocol):
    name: str
    kind: str
    """The key of its calibration."""

    def enrol(self, crop: Image) -> Floats:
        """The features of an aligned, uncovered face, grey or BGR: one float32 unit row for each gap."""
        ...

    def probe(self, face: Face, visible: Mask) -> Probe: ...


class Embedder:
    """A face network, as it comes. SFace takes 0 to 255, and ArcFace-style networks -1 to 1."""

    def __init__(self, path: Path, *, arcface: bool) -> None:
        self._network = Network(path, (1, 3, FACE_SIZE, FACE_SIZE))
        self._offset, self._range = (127.5, 127.5) if arcface else (0.0, 1.0)

    def __call__(self, face: Face, gap: Mask) -> Floats:
        """The unit embedding of a grey face, at a standard brightness and with `gap` painted flat."""
        mean, deviation = (value.item() for value in cv2.meanStdDev(face, mask=(OVAL & ~gap).view(np.uint8)))
        gain = min(135 / (mean + 1), 55 / (deviation + 1))
        batch = np.empty((1, 3, FACE_SIZE, FACE_SIZE), np.float32)
        batch[:] = np.where(gap, PAINT, np.clip(135 + (face - np.float32(mean)) * gain, 0, 255)) - self._offset
        return unit(self._network(batch / np.float32(self._range))[0].ravel())


class NeuralEncoder:
    """SFace's embeddings, less what a cohort under the same gap has in common, and mapped towards a bare face's.

    Another network has no cohort here. Without one, painted gaps would make strangers alike, so it uses none.
    """

    def __init__(self, path: Path, sha256: str, *, arcface: bool, cohort: bool = True) -> None:
        cohort = cohort and not arcface
        self.name = f"neural-{VERSION}-{sha256[:16]}"
        self.kind = "sface" if cohort else "plain"
        self._embed = Embedder(path, arcface=arcface)
        self._gaps = list(GAPS.values())[: None if cohort else 1]
        self._cohort: tuple[Floats, Floats] | None = None
        if cohort:
            with np.load(COHORT) as arrays:
                self._cohort = arrays["means"].astype(np.float32), arrays["maps"].astype(np.float32)

    def enrol(self, crop: Image) -> Floats:
        features = np.array([self._features(grey(crop), gap) for gap in range(len(self._gaps))])
        return unit(features + features[0] / 2)  # the bare face says a little more about what a covered one shows

    def probe(self, face: Face, visible: Mask) -> Probe:
        gap = nearest_gap(visible) if self._cohort else 0
        vector = self._features(face, gap)
        return Probe(vector, np.ones_like(vector), gap)

    def _features(self, face: Face, gap: int) -> Floats:
        vector = self._embed(face, self._gaps[gap])
        return unit((vector - self._cohort[0][gap]) @ self._cohort[1][gap]) if self._cohort else vector


class PixelEncoder:
    """The face's pixels, evenly lit, less the mean face and the few ways in which pose and light change any face.

    Recovered pixels count as missing: they get no vote.
    """

    name, kind = f"classic-{VERSION}", "pixels"
    SIDE = 37

    def __init__(self) -> None:
        with np.load(COHORT) as cohort:
            self._mean, self._common = (cohort[name].astype(np.float32) for name in ("pixel_mean", "pixel_common"))

    def enrol(self, crop: Image) -> Floats:
        return self.probe(grey(crop), np.ones((FACE_SIZE, FACE_SIZE), bool)).vector[None]

    def probe(self, face: Face, visible: Mask) -> Probe:
        values, known = self.pixels(face, visible)
        own, common = (values - self._mean) * known, self._common * known
        own -= np.linalg.solve(common @ common.T + 0.01 * np.eye(len(common), dtype=np.float32), common @ own) @ common
        return Probe(unit(own) * np.float32(np.sqrt(known.mean())), known, 0)

    @classmethod
    def pixels(cls, face: Face, visible: Mask) -> tuple[Floats, Floats]:
        """Each pixel against its surroundings, in units of the local contrast; and which are visible."""
        picture, weight = (
            cv2.resize(one.astype(np.float32), (cls.SIDE, cls.SIDE), interpolation=cv2.INTER_AREA)
            for one in (face, visible)
        )
        known = (weight > 0.7).astype(np.float32)
        light = np.log(picture + np.float32(0.15 * picture.mean() + 1))
        detail = blur_known(light, known, 0.6) - blur_known(light, known, 1.5)
        contrast = np.sqrt(blur_known(detail * detail, known, 3) + np.float32(1e-3))
        return np.tanh(detail / contrast).ravel(), known.ravel()
