"""The occluders of Lin and Tang's table 2: discs, pieces of real photos, and text.

They share no code with those that train the locator. The photos are scikit-learn's two samples (CC BY 2.0, by
danielbuechele and vultilion on Flickr), and the text is set in Matplotlib's copy of DejaVu.
"""

from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from numpy.random import Generator
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont
from sklearn.datasets import load_sample_image

from faceocc_stream.faces import Image, Mask, Warp, apply, grey, scale_of, similarity

SIDE = 256
"""A sprite is BGRA, this many pixels square."""
WORDS = ("sample", "Proof", "COPY", "archive", "Draft", "2007", "preview", "Photo", "STUDIO", "press")


def disc(rng: Generator, shade: int) -> Image:
    sprite = np.full((SIDE, SIDE, 4), (shade, shade, shade, 0), np.uint8)
    return cv2.circle(sprite, (SIDE // 2, SIDE // 2), SIDE // 2 - 2, (shade, shade, shade, 255), -1)


@cache
def _photo(name: str) -> Image:
    return np.ascontiguousarray(load_sample_image(name)[..., ::-1])


def flower(rng: Generator) -> Image:
    """An orange dahlia, cut from its green background."""
    piece = cv2.resize(_photo("flower.jpg")[70:380, 150:460], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    outlines, _ = cv2.findContours((piece[..., 2] > 90).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    alpha = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [max(outlines, key=cv2.contourArea)], 255)
    return np.rot90(np.dstack([piece, alpha]), rng.integers(4))


def cutting(rng: Generator) -> Image:
    """A random part of a photo of a temple, trees and a lake, with a lobed outline."""
    photo = _photo("china.jpg")
    y, x = (rng.integers(length - SIDE) for length in photo.shape[:2])
    turn = np.linspace(0, 2 * np.pi, 180)
    radius = 1 + sum(rng.uniform(0, 0.14) * np.cos(lobes * turn + rng.uniform(0, 7)) for lobes in (2, 3, 4, 5))
    outline = SIDE / 2 + (SIDE / 2 - 2) * (radius / radius.max() * [np.cos(turn), np.sin(turn)]).T
    alpha = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [outline.astype(np.int32)], 255)
    return np.dstack([photo[y : y + SIDE, x : x + SIDE], alpha])


def text(rng: Generator, lines: int) -> Image:
    font = ImageFont.truetype(findfont(FontProperties(family="DejaVu Sans", weight="bold")), 0.72 * SIDE / lines)
    page = Pillow.new("L", (SIDE, SIDE))
    words = "\n".join(" ".join(rng.choice(WORDS, 3)) for _ in range(lines))
    ImageDraw.Draw(page).multiline_text((0, 0), words, 255, font, spacing=0.3 * SIDE / lines)
    colour = [(0, 0, 0), (255, 255, 255), (30, 30, 220), (0, 230, 255)][rng.integers(4)]
    return np.dstack([np.full((SIDE, SIDE, 3), colour, np.uint8), np.asarray(page)])


KINDS: dict[str, tuple[Callable[[Generator], Image], float]] = {
    "black disc": (partial(disc, shade=0), 38),
    "white disc": (partial(disc, shade=255), 38),
    "object, small": (cutting, 40),
    "object, large": (cutting, 62),
    "flower": (flower, 48),
    "text, small": (partial(text, lines=4), 64),
    "text, large": (partial(text, lines=2), 64),
}
"""How each is drawn, and its side in a face's pixels (a face is 80 wide)."""


def cover(photo: Image, warp: Warp, kind: str, rng: Generator, *, side: float | None = None) -> tuple[Image, Mask]:
    """A grey or colour photo with an occluder somewhere on the face at `warp`, and the pixels that it hides."""
    draw, usual = KINDS[kind]
    side = side or usual
    pixels = max(round(side * scale_of(warp)), 1)
    sprite = cv2.resize(np.ascontiguousarray(draw(rng)), (pixels, pixels), interpolation=cv2.INTER_AREA)
    centre = np.array([55.5, 68]) + rng.uniform(-1, 1, 2) * np.maximum(np.array([36, 42]) - side / 2, 0)
    corner = np.rint(apply(warp, centre) - pixels / 2)
    placed = cv2.warpAffine(sprite, similarity(1, complex(*corner)), photo.shape[1::-1])
    alpha = placed[..., 3].astype(np.float32) / 255
    layer = np.ascontiguousarray(placed[..., :3])
    return cv2.blendLinear(layer if photo.ndim == 3 else grey(layer), photo, alpha, 1 - alpha), alpha > 0.5
