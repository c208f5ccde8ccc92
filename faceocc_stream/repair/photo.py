"""Repairs the face in a photo: finds it, runs the whole method on it, and brings the result back to the photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceocc_stream.detect.detectors import Detector
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import (
    FACE_SIZE,
    OVAL,
    Floats,
    Image,
    Mask,
    Warp,
    apply,
    compose,
    crop,
    grey,
    invert,
    scale_of,
    similarity,
)
from faceocc_stream.occlusion.fill import spread
from faceocc_stream.occlusion.mask import border_costs, graph_cut
from faceocc_stream.occlusion.prior import FacePrior
from faceocc_stream.occlusion.subspace import enlarge
from faceocc_stream.repair.appearance import appearance_odds, shades
from faceocc_stream.repair.outliner import outline
from faceocc_stream.repair.restore import EDGE, NEAR_FACE, SMOOTHNESS, SOFT_OVAL, Restoration, on_face, restore
from faceocc_stream.repair.sampling import recover

MAX_SCALE = 4.0
"""A face larger than this many times the model's is worked on at that size."""
SURE_PRESENCE = 0.8


@dataclass(frozen=True)
class Repair:
    recovered: Image
    """The photo, changed only where it is not `visible`."""
    visible: Mask
    """In the photo's own coordinates."""
    restoration: Restoration
    """The steps on the aligned face."""


def place_face(photo: Image, detector: Detector) -> Warp | None:
    """Where the largest face of a grey photo is, even if so covered that `detector` misplaces or misses it."""
    locator, found = load_locator(), [one.warp for one in find_faces(photo, detector)[:1]]
    readings = [locator.read(photo, locator.read(photo, guess).warp) for guess in found + _search(photo)]
    sure = [reading for reading in readings if reading.presence >= SURE_PRESENCE]
    places = [reading.warp for reading in sorted(sure, key=lambda reading: -reading.presence)] + found
    # Several guesses lead to one face, and then the surest is best. Only a clearly larger face beats it.
    return next((warp for warp in places if scale_of(warp) > 0.75 * max(map(scale_of, places))), None)


def _search(photo: Image) -> list[Warp]:
    """The locator's guesses at every scale, down to a face a sixteenth as wide as the photo."""
    guesses: list[Warp] = []
    for side in (64, 96, 144, 216, 324, 486):
        scale = min(side / max(photo.shape), 1)
        size = np.maximum(np.round(np.array(photo.shape[::-1]) * scale), 1).astype(int)
        small = cv2.resize(photo, tuple(size), interpolation=cv2.INTER_AREA)
        back = similarity(1 / scale, (0.5 / scale - 0.5) * (1 + 1j))
        guesses += [compose(back, one.warp) for one in load_locator().search(small, min_presence=0.1)]
    return guesses


def repair(photo: Image, warp: Warp, prior: FacePrior, *, outliner: bool = True, seed: int = 0) -> Repair:
    """Find and recover the hidden part of the face at `warp` in a grey or BGR uint8 photo.

    Without the `outliner` network, the face prior alone finds the mask.
    """
    aligned = crop(photo, warp)
    restoration = restore(aligned, prior, belief=outline(aligned) if outliner else None, seed=seed)
    recovered, visible = photo.copy(), np.ones(photo.shape[:2], bool)
    if not restoration.visible.all():
        corners = apply(warp, (FACE_SIZE - 1) * np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))
        left, top = np.maximum(corners.min(axis=0) - 4, 0).astype(int)
        right, bottom = (corners.max(axis=0) + 5).astype(int)
        box = slice(top, bottom), slice(left, right)
        zoom, size = min(1, MAX_SCALE / scale_of(warp)), photo[box].shape[1::-1]
        window = cv2.resize(photo[box], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        inner = compose(similarity(zoom, zoom * complex(0.5 - left, 0.5 - top) - (0.5 + 0.5j)), warp)
        shown = _cut_again(window, inner, restoration)
        painted = _paint(window, inner, shown, prior, seed)
        shown &= ~_fringe(window, painted, shown)
        visible[box] = cv2.resize(shown.astype(np.uint8) * 255, size) > 127
        filling = cv2.resize(cv2.convertScaleAbs(np.maximum(painted, 0)), size)
        np.copyto(np.atleast_3d(recovered[box]), np.atleast_3d(filling), where=~visible[box][..., None])
    return Repair(recovered, visible, restoration)


def _paste(face: Floats | Mask, warp: Warp, window: Image, outside: float) -> Floats:
    return cv2.warpAffine(face.astype(np.float32), warp, window.shape[1::-1], borderValue=[outside])


def _cut_again(window: Image, warp: Warp, restoration: Restoration) -> Mask:
    """The last graph cut once more on the photo's own pixels, which aligning has not blurred."""
    oval, visible = _paste(OVAL, warp, window, 0) > 0.5, _paste(restoration.visible, warp, window, 1) > 0.5
    colours = shades(window, oval)
    odds = _paste(restoration.odds, warp, window, 20) + appearance_odds(colours, visible & oval, ~visible)
    return on_face(
        graph_cut(odds, *border_costs(colours, SMOOTHNESS * scale_of(warp), EDGE)),
        _paste(NEAR_FACE, warp, window, 0) > 0.5,
    )


def _paint(window: Image, warp: Warp, visible: Mask, prior: FacePrior, seed: int) -> Image:
    """The recovered face on the photo's own pixels. The model is grey, so colour is carried in from nearby skin."""
    # The pixels next to an occluder have some of it in them, so nothing is inferred from those.
    sure = cv2.erode(visible.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    # Nor from past the face's border, where the occluder may go on unmarked.
    sure &= _paste(np.pad(np.ones((FACE_SIZE - 4,) * 2), 2), warp, window, 0) > 0.5
    luma = grey(window).astype(np.float32)
    smooth = spread(luma, sure)
    inside = cv2.warpAffine(sure.astype(np.float32), invert(warp), (FACE_SIZE, FACE_SIZE)) > 0.5
    face = recover(crop(smooth, warp), inside, prior, seed=seed)
    expected = cv2.warpAffine(face, warp, window.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    painted = (expected + spread(luma - expected, sure)).clip(0, 255)
    if window.ndim == 2:
        return painted
    oval = _paste(SOFT_OVAL, warp, window, 0)
    tints = [(channel - luma) / (luma + 30) for channel in cv2.split(window)]
    tints = [oval * spread(tint, sure & (oval > 0.5)) + (1 - oval) * spread(tint, sure) for tint in tints]
    return np.dstack([painted + (painted + 30) * tint for tint in tints])


def _fringe(window: Image, painted: Image, visible: Mask) -> Mask:
    """The pixels of an occluder's soft edge, which would stay behind as its ghost: 30% opaque or more."""
    change = np.abs(np.atleast_3d(window - painted)).max(axis=2).astype(np.float32)
    nearby = cv2.dilate(np.where(visible, 0, change), np.ones((3, 3), np.uint8))
    fringe: Mask = (nearby > 0) & (change > np.maximum(0.3 * nearby, 20))
    return fringe


def side_by_side(photo: Image, warp: Warp, result: Repair) -> Image:
    """The aligned face, the initial belief map, the mask (white is hidden) and the recovery, in one BGR picture."""
    side, label = 2 * FACE_SIZE, 24
    close = compose(warp, similarity(0.5, -0.25 - 0.25j))
    tiles = {
        "photo": crop(photo, close, side),
        "belief map": cv2.convertScaleAbs(enlarge(result.restoration.belief, side), alpha=255),
        "mask": crop(~result.visible * np.uint8(255), close, side),
        "recovered": crop(result.recovered, close, side),
    }
    sheet = np.full((side + label, side * len(tiles), 3), 48, np.uint8)
    for index, (title, tile) in enumerate(tiles.items()):
        sheet[label:, index * side : (index + 1) * side] = np.atleast_3d(tile)
        cv2.putText(sheet, title, (index * side + 6, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255))
    return sheet
