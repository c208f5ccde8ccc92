"""The standard gaps. Each photo is embedded under all of them, and a look's wide gap is widened to the nearest."""

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, OVAL, Mask

_rows, _columns = np.mgrid[:FACE_SIZE, :FACE_SIZE]
_across = np.abs(_columns - 55.5)
_bridge = (np.abs(_rows - 50) < 3) & (_across < 42)
GAPS: dict[str, Mask] = {
    "none": np.zeros((FACE_SIZE, FACE_SIZE), bool),
    "eyes": (np.abs((_across - 20) / 17.5) ** 2.2 + np.abs((_rows - 53) / 11.5) ** 2.2 < 1) | _bridge,
    "lower face": _rows >= 60 + _across / 8,
    "left half": _columns < 54,
    "right half": _columns >= 58,
}
"""True where the face is hidden. The eyes' gap is shaped like glasses, which names more people than a band does."""
WORN = 1, 2
"""The indices of the gaps that glasses and masks leave."""
_FLAT = np.array([gap[::2, ::2][OVAL[::2, ::2]] for gap in GAPS.values()], np.float32)
WASTE = 0.7
"""What hiding a visible pixel costs, against leaving a hidden one."""


def wide_part(visible: Mask) -> Mask:
    """The hidden pixels in gaps too wide for a fill to bridge: at least a sixth of the face's width."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15))
    return cv2.morphologyEx((~visible).view(np.uint8), cv2.MORPH_OPEN, disc) > 0


def nearest_gap(visible: Mask) -> int:
    """The index in `GAPS` of the one that covers most of what is hidden, and least of what is not."""
    wide, shown = (mask[::2, ::2][OVAL[::2, ::2]].astype(np.float32) for mask in (wide_part(visible), visible))
    return int(np.argmax(_FLAT @ (wide - WASTE * shown)))
