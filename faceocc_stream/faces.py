"""The conventions that every stage shares.

- A *face* is a 112x112 picture, BGR or grey and 0 to 255, whose eyes, nose and mouth lie on `TEMPLATE`.
- A *mask* is true where a pixel shows the face, and false where it is hidden or missing.
- A *warp* is a 2x3 matrix that takes a face's (x, y) to a picture's (x, y). Pixel centres are whole numbers.
- A head's *turn* is 0 from the front, and about 1 in a profile that faces the picture's right, or -1 its left.
"""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""Rows, columns and perhaps BGR channels; uint8 or float32, 0 to 255."""
Floats: TypeAlias = NDArray[Any]
Face: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Warp: TypeAlias = NDArray[Any]
Box: TypeAlias = tuple[int, int, int, int]
"""x, y, width and height, in pixels."""

FACE_SIZE = 112
FACE_WIDTH = 80.0
"""From cheek to cheek, in a face's pixels."""
CENTRE = np.array([55.5, 55.5])
TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
"""Where ArcFace-style networks expect the eyes, the nose and the mouth's corners, each pair from the picture's left."""
PROFILE_NOSE, PROFILE_ZOOM = 16.0, 0.12
"""How far a profile's nose lies to the side of its eyes and mouth, and how much wider a view it gets."""

_rows, _columns = np.mgrid[:FACE_SIZE, :FACE_SIZE]
OVAL: Mask = ((_columns - 55.5) / 39) ** 2 + ((_rows - 66) / 46) ** 2 <= 1
"""The part of a face that is rarely hair or background. `visible` and `coverage` are shares of it."""
WHOLE: Mask = np.ones((FACE_SIZE, FACE_SIZE), bool)


def fit_warp(source: Floats, target: Floats) -> Warp:
    """The similarity that takes the points `source` nearest to `target`, both (n, 2), by least squares."""
    before, after = source @ (1, 1j), target @ (1, 1j)
    centred = before - before.mean()
    spin = np.vdot(centred, after) / np.vdot(centred, centred)
    return similarity(spin, after.mean() - spin * before.mean())


def fit_face(landmarks: Floats) -> tuple[Warp, float]:
    """The warp and the turn of the face with these five landmarks.

    The landmarks of a turned head crowd together, and a plain fit would enlarge it past what SFace knows best.
    """
    warp = fit_warp(TEMPLATE, landmarks)
    across = apply(invert(warp), landmarks)[:, 0]
    turn = float(np.clip((across[2] - across[[0, 1, 3, 4]].mean()) / PROFILE_NOSE, -1.2, 1.2))
    return widened(warp, turn, PROFILE_ZOOM), turn


def side_on(turn: float) -> float:
    """0 from the front, and 1 for a profile to either side."""
    return min(turn**2, 1)


def widened(warp: Warp, turn: float, margin: float) -> Warp:
    """A view about the nose that is wider by `margin` for a profile, and no wider from the front."""
    zoom = 1 + margin * side_on(turn)
    return compose(warp, similarity(zoom, (1 - zoom) * complex(*TEMPLATE[2])))


def similarity(spin: complex, shift: complex) -> Warp:
    """The warp `z -> spin * z + shift`, with a point written as `z = x + iy`."""
    return np.array([[spin.real, -spin.imag, shift.real], [spin.imag, spin.real, shift.imag]], np.float64)


def compose(outer: Warp, inner: Warp) -> Warp:
    """The warp that applies `inner`, then `outer`."""
    both = outer[:, :2] @ inner
    both[:, 2] += outer[:, 2]
    return both


def invert(warp: Warp) -> Warp:
    return cv2.invertAffineTransform(warp)


def apply(warp: Warp, points: Floats) -> Floats:
    moved: Floats = points @ warp[:, :2].T + warp[:, 2]
    return moved


def scale_of(warp: Warp) -> float:
    """How many of the picture's pixels one pixel of the face spans."""
    return float(np.hypot(warp[0, 0], warp[1, 0]))


def split(warp: Warp) -> tuple[complex, complex]:
    """A face's scale and roll, as `similarity` takes them, and its centre in the picture."""
    spin = complex(warp[0, 0], warp[1, 0])
    return spin, spin * complex(*CENTRE) + complex(warp[0, 2], warp[1, 2])


def distance(one: Warp, other: Warp) -> float:
    """How far apart two faces are, in face widths. A difference in size counts too."""
    (spin, centre), (other_spin, other_centre) = split(one), split(other)
    width = FACE_WIDTH * max(abs(spin), abs(other_spin))
    return float(np.hypot(abs(centre - other_centre) / width, 0.5 * np.log(abs(spin / other_spin))))


def within(warp: Warp, shape: tuple[int, ...]) -> bool:
    """Whether a face's centre is in a picture."""
    centre = split(warp)[1]
    return 0 <= centre.real < shape[1] and 0 <= centre.imag < shape[0]


def in_picture(warp: Warp, shape: tuple[int, ...]) -> Mask:
    """Which pixels of the face at `warp` lie within a picture."""
    steps = np.arange(FACE_SIZE, dtype=np.float32)
    x, y = (np.add.outer(steps * down + shift, steps * across) for across, down, shift in warp.tolist())
    inside: Mask = (x >= 0) & (x <= shape[1] - 1) & (y >= 0) & (y <= shape[0] - 1)
    return inside


def box_of(warp: Warp) -> Box:
    """The upright box from cheek to cheek and from forehead to chin. It may reach past the picture."""
    x, y = apply(warp, CENTRE + np.array([0, 6]))
    width = FACE_WIDTH * scale_of(warp)
    return round(x - width / 2), round(y - 0.65 * width), round(width), round(1.3 * width)


def crop(image: Image, warp: Warp, size: int = FACE_SIZE) -> Image:
    """The `size` x `size` view of `image` through `warp`, without aliasing. Edge pixels repeat past the border."""
    steps = max(1, round(scale_of(warp)))
    finer = compose(warp, similarity(1 / steps, (0.5 / steps - 0.5) * (1 + 1j)))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(image, finer, (size * steps, size * steps), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return view if steps == 1 else cv2.resize(view, (size, size), interpolation=cv2.INTER_AREA)


def grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def coloured(image: Image) -> Image:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def share(visible: Mask) -> float:
    """How much of the face, 0 to 1, a mask shows."""
    return float(np.count_nonzero(visible & OVAL) / np.count_nonzero(OVAL))


def unit(vectors: Floats) -> Floats:
    """The vectors along the last axis, scaled to length 1. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)[..., None]
    return scaled
