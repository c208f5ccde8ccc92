"""A portrait as a poor camera catches it, for fitting the enhancement and the cohort."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from faceocc_stream.faces import FACE_SIZE, TEMPLATE, WHOLE, Face, Mask, compose, crop, fit_warp, grey
from faceocc_stream.occlusion.fill import fill_colour
from faceocc_stream.occlusion.prior import load_prior
from fitting import occluders
from fitting.occluders import MARGIN, noise, spread
from fitting.portraits import Portrait


@dataclass(frozen=True)
class Take:
    face: Face
    visible: Mask
    ideal: Face
    """What a perfect camera would have caught."""


def take(portrait: Portrait, rng: Generator, *, harm: float = 1.0, covered: bool = False) -> Take:
    """A little misplaced and bent, unevenly lit, small, grainy and compressed. `harm`, 0 to 1, says how badly."""
    slack = 1.8 * (1 + harm * rng.exponential(0.5))
    warp = compose(portrait.warp, fit_warp(TEMPLATE, TEMPLATE + rng.normal(0, slack, TEMPLATE.shape)))
    rows, columns = np.mgrid[:FACE_SIZE, :FACE_SIZE].astype(np.float32)
    bent = (axis + noise(rng, 30, FACE_SIZE) for axis in (columns, rows))
    ideal = cv2.remap(crop(portrait.photo, warp), *bent, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    ideal = grey(ideal) if rng.random() < 0.4 else ideal
    light = np.exp(0.15 * noise(rng, 60, FACE_SIZE)) * spread(rng, 0.2, 1.2) ** harm
    lit = (255 * (ideal.T / 255) ** spread(rng, 0.6, 1.2) * light.T).T + harm * rng.uniform(0, 30)
    side = int(FACE_SIZE * spread(rng, 0.22, 1.2) ** harm)
    small = cv2.resize(lit.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    soft = spread(rng, 0.3, 1.2) ** harm * 0.3 ** (1 - harm) * (rng.uniform(1, 3) if rng.random() < 0.15 * harm else 1)
    shaken = np.hypot(soft, rng.uniform(0, 4, 2) * (rng.random(2) < 0.12 * harm))
    small = cv2.GaussianBlur(small, (0, 0), shaken[0], sigmaY=shaken[1])
    grain = cv2.GaussianBlur(rng.normal(0, spread(rng, 0.5, 8) ** harm, (side, side)), (0, 0), rng.uniform(0.2, 0.7))
    levels = (small.T + grain).T.clip(0, 255).astype(np.uint8)
    packed = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, rng.integers(50, 98)])[1]
    face = cv2.resize(cv2.imdecode(packed, cv2.IMREAD_COLOR), (FACE_SIZE, FACE_SIZE))
    if not covered:
        return Take(face, WHOLE, ideal)
    drawers = occluders.WORN if rng.random() < 0.25 else occluders.LOOSE
    visible = drawers[rng.integers(len(drawers))](rng)[MARGIN:-MARGIN, MARGIN:-MARGIN] < 128
    visible |= (noise(rng, 40, FACE_SIZE) > rng.uniform(-1, 2)) & (drawers is occluders.LOOSE)  # stitched in
    return Take(fill_colour(face, visible.astype(np.float32), load_prior()), visible, ideal)
