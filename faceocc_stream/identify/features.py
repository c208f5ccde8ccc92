"""Turns faces into the vectors that SRC compares: embeddings (`neural`) or pixels (`classic`)."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, WHOLE, Face, Floats, Image, Mask, coloured, grey, side_on, unit
from faceocc_stream.identify.calibration import Calibration, load_calibration
from faceocc_stream.identify.enhance import clarity, enhance
from faceocc_stream.identify.evidence import looks
from faceocc_stream.identify.gaps import GAPS, nearest_gap
from faceocc_stream.identify.look import Look, Probe
from faceocc_stream.networks import Network
from faceocc_stream.stitch.lucas_kanade import blur_known

COHORT = Path(__file__).parent.parent / "data" / "cohort.npz"
PAINT = 100
GOOD_LENGTH = 12.0
"""Of SFace's embedding of a good photo."""
VERSION = 2
"""Part of each encoder's name. Raise it when features change, so that cached ones are made again."""


class Encoder(Protocol):
    name: str
    kind: str
    calibration: Calibration

    def enrol(self, crop: Image) -> Floats:
        """The features of an aligned, uncovered face, grey or BGR: one float32 unit row for each gap."""
        ...

    def probe(self, look: Look) -> Probe: ...


class Embedder:
    """A face network that takes RGB."""

    def __init__(self, path: Path) -> None:
        self._network = Network(path, (1, 3, FACE_SIZE, FACE_SIZE))

    def __call__(self, face: Face, black: float = 0.0, white: float = 255.0) -> Floats:
        """The embedding of a BGR face. `black` and `white` are the ends of the network's input range."""
        rgb = np.array(cv2.split(face)[::-1], np.float32)[None]
        embedding: Floats = self._network(rgb * np.float32((white - black) / 255) + np.float32(black))[0].flatten()
        return embedding


class SFaceEncoder:
    """SFace's embeddings, less what a cohort seen the same way has in common, and mapped towards a bare face's."""

    kind = "sface"

    def __init__(self, path: Path, sha256: str) -> None:
        self.name, self.calibration = f"neural-{VERSION}-{sha256[:16]}", load_calibration(self.kind)
        self._embed = Embedder(path)
        with np.load(COHORT) as arrays:
            self._means, self._maps = (arrays[name].astype(np.float32) for name in ("means", "maps"))

    def enrol(self, crop: Image) -> Floats:
        face, clear = enhance(crop, WHOLE)
        features = np.array([self._features(face, gap, clear, 0.0)[0] for gap in range(len(GAPS))])
        features[0] = unit(features[0] + self._features(coloured(grey(face[:, ::-1])), 0, clear, 0.0)[0])  # as at night
        return unit(features + features[0] / 2)  # the bare face says a little more about what a covered one shows

    def probe(self, look: Look) -> Probe:
        look = _alternate(look)
        gap, (face, clear) = nearest_gap(look.visible), enhance(look.face, look.visible)
        vector, strength = self._features(face, gap, clear, look.turn)
        return Probe(vector, np.ones_like(vector), gap, clear, look.turn, look.width, strength)

    def _features(self, face: Face, gap: int, clear: float, turn: float) -> tuple[Floats, float]:
        embedding, mean = self._embed(painted(face, gap)), conditions(gap, clear, turn) @ self._means
        return unit((unit(embedding) - mean) @ self._maps[gap]), float(np.linalg.norm(embedding)) / GOOD_LENGTH


def _alternate(look: Look) -> Look:
    """Every other look of a track is mirrored, because a network's errors on a mirror image are partly its own."""
    if not (look.memory.size and looks(look.memory) % 2):
        return look
    return replace(look, face=cv2.flip(look.face, 1), visible=look.visible[:, ::-1].copy(), turn=-look.turn)


def painted(face: Face, gap: int) -> Face:
    return np.where(list(GAPS.values())[gap][..., None], np.float32(PAINT), face)


def conditions(gap: int, clear: float, turn: float) -> Floats:
    """What a cohort's mean embedding depends on, besides who is in it."""
    return np.array([*(np.arange(len(GAPS)) == gap), (1 - clear) * (gap == 0), side_on(turn)], np.float32)


class CustomEncoder:
    """The user's own network, as `vet` has measured it. It has no cohort, and so uses no standard gaps."""

    kind = "custom"

    def __init__(self, embed: Embedder, sha256: str, black: float, white: float, calibration: Calibration) -> None:
        self.name, self.calibration = f"custom-{VERSION}-{sha256[:16]}", calibration
        self._embed, self._range = embed, (black, white)

    def enrol(self, crop: Image) -> Floats:
        return self.probe(Look(crop, WHOLE)).vector[None]

    def probe(self, look: Look) -> Probe:
        look = _alternate(look)
        face, clear = enhance(look.face, look.visible)
        vector = unit(self._embed(face, *self._range))
        return Probe(vector, np.ones_like(vector), 0, clear, look.turn, look.width)


class PixelEncoder:
    """The face's pixels, evenly lit, less the mean face and the few ways in which pose and light change any face.

    Recovered pixels count as missing: they get no vote.
    """

    name, kind = f"classic-{VERSION}", "pixels"
    SIDE = 37

    def __init__(self) -> None:
        self.calibration = load_calibration(self.kind)
        with np.load(COHORT) as cohort:
            self._mean, self._common = (cohort[name].astype(np.float32) for name in ("pixel_mean", "pixel_common"))

    def enrol(self, crop: Image) -> Floats:
        return self.probe(Look(crop, WHOLE)).vector[None]

    def probe(self, look: Look) -> Probe:
        values, known = self.pixels(grey(look.face), look.visible)
        own, common = (values - self._mean) * known, self._common * known
        own -= np.linalg.solve(common @ common.T + 0.01 * np.eye(len(common), dtype=np.float32), common @ own) @ common
        return Probe(
            unit(own) * np.float32(np.sqrt(known.mean())),
            known,
            0,
            clarity(look.face, look.visible),
            look.turn,
            look.width,
        )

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
