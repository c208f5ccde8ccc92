"""Random occluders and textures, drawn from scratch. An occluder is a uint8 alpha picture, 255 where it is opaque."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from faceocc_stream.faces import Floats, Image

SIDE = 192
"""Occluders are drawn at a face's scale, with the face in the middle of this square."""
MARGIN = 40
_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32)


def spread(rng: Generator, low: float, high: float) -> float:
    """A number between `low` and `high`, uniform in its logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def noise(rng: Generator, cell: float, side: int = SIDE, stretch: float = 1.0) -> Floats:
    """Smooth noise of about unit variance whose features are `cell` pixels across."""
    coarse = rng.standard_normal((int(side / cell / stretch) + 2, int(side / cell) + 2), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def _blank() -> Image:
    return np.zeros((SIDE, SIDE), np.uint8)


def _stripes(rng: Generator, angle: float, period: float, duty: float) -> Image:
    along = _X * np.cos(angle) + _Y * np.sin(angle) + rng.uniform(0, period)
    if rng.random() < 0.2:
        along = along + rng.uniform(1, 5) * noise(rng, 40)
    return ((along % period < duty * period) * 255).astype(np.uint8)


def _angle(rng: Generator) -> float:
    return float(rng.choice([0, 0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.05))


def bars(rng: Generator) -> Image:
    return _stripes(rng, _angle(rng), spread(rng, 14, 110), rng.uniform(0.15, 0.58))


def lattice(rng: Generator) -> Image:
    angle, period, duty = _angle(rng), spread(rng, 16, 70), rng.uniform(0.1, 0.33)
    crossing = angle + rng.choice([np.pi / 2, rng.uniform(0.8, 2.3)])
    return _stripes(rng, angle, period, duty) | _stripes(rng, crossing, period * rng.uniform(0.8, 1.3), duty)


def blotches(rng: Generator) -> Image:
    cell = spread(rng, 8, 55)
    field = noise(rng, cell, stretch=spread(rng, 0.6, 1.7)) + rng.uniform(0, 0.5) * noise(rng, cell / 2.5)
    return ((field > rng.uniform(-0.1, 0.9)) * 255).astype(np.uint8)


def spots(rng: Generator) -> Image:
    """Leaves, drops, or the holes of a perforated sheet."""
    alpha, radius, slim = _blank(), spread(rng, 4, 22), rng.choice([1, rng.uniform(0.3, 1)])
    holes = rng.random() < 0.2
    for _ in range(int((1.0 if holes else rng.uniform(0.15, 0.7)) * SIDE**2 / (np.pi * radius**2 * slim))):
        size = 2 * radius * rng.uniform(0.7, 1.3)
        cv2.ellipse(alpha, (tuple(rng.uniform(0, SIDE, 2)), (size, size * slim), rng.uniform(0, 180)), 255, -1)
    return 255 - alpha if holes else alpha


def strokes(rng: Generator) -> Image:
    """Branches, cables and lettering."""
    alpha = _blank()
    for _ in range(rng.integers(2, 12)):
        if rng.random() < 0.5:
            path = rng.uniform(20, SIDE - 20, 2) + np.cumsum(rng.normal(0, 35, (rng.integers(2, 5), 2)), axis=0)
            cv2.polylines(alpha, [path.astype(np.int32)], False, 255, int(spread(rng, 2, 14)))
        else:
            text = "".join(map(chr, rng.integers(48, 122, 6)))
            origin = tuple(int(value) for value in rng.uniform(0, SIDE - 40, 2))
            cv2.putText(alpha, text, origin, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.6, 1.6), 255, 2)
    return alpha


def thing(rng: Generator) -> Image:
    """Something solid: a book, a post, a cup, a hand."""
    alpha, centre = _blank(), rng.normal((96, 108), 26)
    kind = rng.integers(5)
    if kind < 2:
        size = (rng.uniform(14, 55), rng.uniform(60, 240)) if kind else tuple(rng.uniform(25, 110, 2))
        corners = cv2.boxPoints((tuple(centre), size, np.degrees(_angle(rng)) + rng.normal(0, 12)))
        cv2.fillConvexPoly(alpha, corners.astype(np.int32), 255)
    elif kind == 2:
        angle = _angle(rng) + np.pi * rng.integers(2)
        alpha[(_X - 96) * np.cos(angle) + (_Y - 106) * np.sin(angle) > rng.uniform(-8, 30)] = 255
    else:
        size = rng.uniform(20, 75)
        cv2.ellipse(alpha, (tuple(centre), (size, size * rng.uniform(0.6, 1.2)), rng.uniform(0, 180)), 255, -1)
        heading = rng.uniform(0, 2 * np.pi)
        for finger in range(5 if kind == 4 else 0):
            tip = centre + rng.uniform(40, 70) * np.array([np.cos(heading + finger / 4), np.sin(heading + finger / 4)])
            cv2.line(alpha, tuple(map(int, centre)), tuple(map(int, tip)), 255, int(rng.uniform(7, 12)))
    return alpha


def clear_glasses(rng: Generator) -> Image:
    """Their frame, which hides too little to count as an occluder."""
    alpha, rim = dark_glasses(rng), 2 * int(spread(rng, 1, 5)) + 1
    return alpha - cv2.erode(alpha, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (rim, rim)))


def dark_glasses(rng: Generator) -> Image:
    alpha, level = _blank(), MARGIN + 53 + rng.normal(0, 2)
    width, height, apart = rng.uniform(27, 42), rng.uniform(18, 34), rng.uniform(18, 22)
    squareness = rng.choice([2, 2, rng.uniform(2, 5)])
    for side in (-1, 1):
        across, down = (_X - 96 - side * apart) / (width / 2), (_Y - level) / (height / 2)
        alpha[np.abs(across) ** squareness + np.abs(down) ** squareness < 1] = 255
    top = int(level - rng.uniform(1, height / 2.5))
    cv2.line(alpha, (52, top), (140, top), 255, int(spread(rng, 2, 9)))
    return alpha


def face_mask(rng: Generator) -> Image:
    top, sag, half = MARGIN + rng.uniform(55, 76), rng.uniform(0, 18), rng.uniform(36, 52)
    across = np.abs(_X - 96 - rng.normal(0, 2)) / half
    chin = MARGIN + rng.uniform(112, 135) - rng.uniform(5, 30) * across**2
    alpha = ((top + sag * across ** rng.uniform(0.9, 2.2) < _Y) & (across < 1) & (chin > _Y)).astype(np.uint8)
    return alpha * np.uint8(255)


def respirator(rng: Generator) -> Image:
    """A cup over the nose and the mouth, with its straps."""
    alpha, centre = _blank(), (96 + rng.normal(0, 3), MARGIN + rng.uniform(92, 104))
    cv2.ellipse(alpha, (centre, (rng.uniform(58, 88), rng.uniform(62, 80)), rng.normal(0, 8)), 255, -1)
    for across in (30, 162):
        cv2.line(alpha, tuple(map(int, centre)), (across, int(MARGIN + rng.uniform(35, 70))), 255, 2)
    return alpha


def brim(rng: Generator) -> Image:
    edge = MARGIN + rng.uniform(25, 56) + rng.uniform(-10, 14) * ((_X - 96) / 45) ** 2
    return ((edge > _Y) * 255).astype(np.uint8)


Drawer = Callable[[Generator], Image]
LOOSE: list[Drawer] = [bars, bars, bars, lattice, lattice, blotches, blotches, blotches, spots, strokes, *[thing] * 5]
"""Occluders that lie anywhere over a face; a repeated one is drawn more often."""
WORN: list[Drawer] = [*[dark_glasses] * 3, *[face_mask] * 5, respirator, brim]


def material(rng: Generator, side: int, photos: list[Image]) -> Floats:
    """A surface around zero, in grey levels: plain, grainy, pleated, printed, or a close-up from a photo."""
    surface = rng.choice([0, 3, 8, 16, 22]) * rng.uniform(0.5, 1.2) * noise(rng, spread(rng, 1.2, 7), side)
    surface += rng.choice([0, 8, 25, 50]) * rng.random() * noise(rng, spread(rng, 10, 60), side)
    kind = rng.random()
    if kind < 0.15:
        pleats = noise(rng, spread(rng, 1.5, 6), side, stretch=rng.uniform(5, 20))
        surface += rng.uniform(5, 25) * (pleats.T if rng.random() < 0.6 else pleats)
    elif kind < 0.23:
        surface += rng.uniform(-110, 110) * (noise(rng, spread(rng, 2, 9), side) > rng.uniform(0, 1.3))
    elif kind < 0.4:
        photo, reach = photos[rng.integers(len(photos))], rng.integers(20, 60)
        y, x = (rng.integers(length - reach) for length in photo.shape)
        piece = cv2.resize(np.rot90(photo[y : y + reach, x : x + reach], rng.integers(4)), (side, side))
        surface = 0.4 * surface + piece - piece.mean()
    return surface.astype(np.float32)


def clutter(rng: Generator, side: int, photos: list[Image]) -> Floats:
    """A background of overlapping shapes, in grey levels."""
    scene = np.full((side, side), rng.uniform(20, 235), np.float32)
    for _ in range(int(spread(rng, 1, 60))):
        shape = (tuple(rng.uniform(0, side, 2)), (spread(rng, 2, 70), spread(rng, 2, 70)), np.degrees(_angle(rng)))
        if rng.random() < 0.4:
            cv2.ellipse(scene, shape, rng.uniform(0, 255), -1)
        else:
            cv2.fillConvexPoly(scene, cv2.boxPoints(shape).astype(np.int32), rng.uniform(0, 255))
    return cv2.GaussianBlur(scene, (0, 0), spread(rng, 0.4, 2)) + material(rng, side, photos)
