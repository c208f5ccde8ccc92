"""Training samples for the locator: a portrait, roughly placed, behind random occluders, through a poor camera."""

from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from faceocc_stream.detect.locator import ANCHOR, SIDE, standardise
from faceocc_stream.faces import Floats, Image, Warp, compose, crop, invert, similarity
from fitting import occluders
from fitting.occluders import spread
from fitting.portraits import Portrait

Item = TypeVar("Item")
BANK_SIDE = occluders.SIDE // 2
TO_BANK = similarity(0.5, (occluders.MARGIN / 2 - 0.25) * (1 + 1j))
"""From a face's pixels to those of the half-size pictures that samples are cut from."""


@dataclass(frozen=True)
class Sample:
    picture: Floats
    visible: Floats
    weight: Floats
    """How much each pixel of `visible` matters."""
    pose: tuple[float, float, float, float]
    """The anchor's x and y, the logarithm of the scale against the usual one, and the roll."""
    presence: float
    """1 for a face, 0 for none, and -1 for one too hidden to ask for."""


def _halve(picture: Image) -> Floats:
    return cv2.resize(picture, (BANK_SIDE, BANK_SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)


def _oval(across: float, down: float, level: float, softness: float) -> Floats:
    rows, columns = np.mgrid[: occluders.SIDE, : occluders.SIDE] - occluders.MARGIN
    inside = ((columns - 55.5) / across) ** 2 + ((rows - level) / down) ** 2 < 1
    return cv2.GaussianBlur(_halve(inside.astype(np.float32)), (0, 0), softness)


class Sampler:
    def __init__(self, portraits: list[Portrait], rng: Generator, *, variety: int = 6000) -> None:
        self._rng = rng
        wide = similarity(1, -occluders.MARGIN * (1 + 1j))
        photos = [one.photo for one in portraits]
        self._heads = [_halve(crop(one.photo, compose(one.warp, wide), occluders.SIDE)) for one in portraits]
        self._loose, self._worn = (
            [_halve(self._pick(drawers)(rng)) / 255 for _ in range(count)]
            for drawers, count in ((occluders.LOOSE, variety), (occluders.WORN, variety // 3))
        )
        self._materials = [occluders.material(rng, BANK_SIDE, photos) for _ in range(variety // 2)]
        self._backgrounds = [occluders.clutter(rng, BANK_SIDE, photos) for _ in range(variety // 2)]
        self._cut_outs = [_oval(*rng.uniform((48, 62, 50, 0.6), (75, 90, 60, 2.5))) for _ in range(40)]
        self._face = _oval(41, 50, 64, 1.0)

    def _pick(self, bank: list[Item]) -> Item:
        return bank[self._rng.integers(len(bank))]

    def _piece(self, bank: list[Floats], reach: int = 16) -> Floats:
        x, y = self._rng.integers(16 - reach, 17 + reach, 2)
        piece: Floats = self._pick(bank)[y : y + SIDE, x : x + SIDE]
        return piece[:, ::-1] if self._rng.random() < 0.5 else piece

    def _place(self, bank_picture: Floats, warp: Warp) -> Floats:
        return cv2.warpAffine(bank_picture, warp, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)

    def _head(self, warp: Warp) -> Floats:
        rng = self._rng
        head = self._pick(self._heads)
        head = self._place(head[:, ::-1] if rng.random() < 0.5 else head, warp) / 255
        head = cv2.pow(head, spread(rng, 0.55, 1.4))
        head *= rng.uniform(70, 175) / (head[20:44, 20:44].mean() + 0.02)
        return cv2.GaussianBlur(head, (5, 5), spread(rng, 0.3, 1.1))

    def draw(self) -> Sample:
        rng = self._rng
        rough = 1.0 if rng.random() < 0.5 else 0.35  # a search's guess, or a tracker's
        x, y = 31.5 + rough * rng.uniform(-15, 15), 35 + rough * rng.uniform(-15, 15)
        growth, roll = rough * rng.uniform(-0.42, 0.42), rough * rng.normal(0, 0.24)
        present = rng.random() < 0.78
        drawn = complex(growth, roll) if present else complex(rng.uniform(1.1, 1.6), rng.uniform(0, 6.3))
        turn = 0.5 * np.exp(drawn)
        warp = compose(similarity(turn, complex(x, y) - turn * complex(*ANCHOR)), invert(TO_BANK))

        picture = self._piece(self._backgrounds).copy()
        if present or rng.random() < 0.3:
            head = self._head(warp)
            picture += (head - picture) * (self._place(self._pick(self._cut_outs), warp) if rng.random() < 0.6 else 1)
        visible = np.ones((SIDE, SIDE), np.float32)
        layers = []
        if present and rng.random() < 0.27:
            askew = compose(warp, similarity(1, complex(*rng.normal(0, 0.6, 2))))
            layers.append(self._place(self._pick(self._worn), askew))
        for chance in (0.15,) if layers else (0.75, 0.06):
            if rng.random() < chance:
                layers.append(self._piece(self._loose, 6))
        for alpha in layers:
            tone = rng.uniform(5, 70) if rng.random() < 0.25 else rng.uniform(10, 245)
            surface = np.clip(self._piece(self._materials) + np.float32(tone), 0, 255)
            picture += (surface - picture) * alpha
            visible *= 1 - alpha

        face = self._place(self._face, warp) if present else np.zeros_like(visible)
        seen = float((face * visible).sum() / (face.sum() + 1e-6))
        presence = float(present) if not present or seen > 0.25 else -1.0
        return Sample(self._film(picture), visible, (face + 0.12) * present, (x, y, growth, roll), presence)

    def _film(self, picture: Floats) -> Floats:
        rng = self._rng
        if rng.random() < 0.6:
            picture = cv2.GaussianBlur(picture, (5, 5), spread(rng, 0.3, 1.0), sigmaY=spread(rng, 0.3, 0.8))
        picture = picture + rng.standard_normal(picture.shape, np.float32) * np.float32(spread(rng, 0.4, 4))
        levels = np.clip(picture, 0, 255).astype(np.uint8)
        if rng.random() < 0.3:
            levels = cv2.imdecode(cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, rng.integers(45, 90)])[1], 0)
        return standardise(levels) * np.float32(spread(rng, 0.7, 1.4)) + np.float32(rng.normal(0, 0.25))
