"""Learns a camera's fixed occluders: the pixels that stay the same while a face moves across them."""

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, OVAL, Face, Floats, Image, Mask, Warp, box_of, compose, crop, similarity

MAP_WIDTH = 960
SAME = 4.0
"""Grey levels by which an occluder's pixel may differ between two frames."""
RISE, FALL, SURE = 0.25, 0.6, 0.85
"""A pixel is an occluder after seven crossings in a row leave it unchanged, and no longer after one changes it."""


class FixedOccluders:
    """Holds one number a pixel, and no picture. Only a moving face teaches it, so one at rest is never learned."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._step = -(-max(shape) // MAP_WIDTH)
        self._to_map = similarity(1 / self._step, (0.5 / self._step - 0.5) * (1 + 1j))
        self._steady = np.zeros([-(-length // self._step) for length in shape], np.float32)
        self._places: tuple[Floats, Floats] = np.zeros(0, int), np.zeros(0, int)
        self._before: Floats = np.zeros(0)
        self._taught = False

    @property
    def occluders(self) -> Mask:
        """True on the learned occluders, at a reduced size."""
        return self._steady > SURE

    def hidden(self, warp: Warp) -> Mask:
        """Which pixels of the face at `warp` lie on a learned occluder."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._steady, compose(self._to_map, warp), (FACE_SIZE, FACE_SIZE), flags=flags) > SURE

    def learn(self, patch: Face, warp: Warp, earlier: Image) -> None:
        """Compare a patch with the same pixels of an `earlier` frame, in which the face was somewhere else."""
        same = cv2.blur(cv2.absdiff(patch, crop(earlier, warp)), (3, 3)) <= SAME
        on_map = compose(self._to_map, warp)
        x, y, width, height = box_of(on_map)
        left, top = max(x, 0), max(y, 0)
        part = self._steady[top : max(y + height, 0), left : max(x + width, 0)]
        if part.size:
            local = compose(similarity(1, -complex(left, top)), on_map)
            vote: Image = cv2.warpAffine(
                OVAL * (1 + same.view(np.uint8)), local, part.shape[::-1], flags=cv2.INTER_NEAREST
            )
            part *= np.array([1, 1 - FALL, 1 - RISE], np.float32)[vote]
            part += np.array([0, 0, RISE], np.float32)[vote]
            self._taught = True

    def check(self, luma: Image) -> None:
        """Forget everything if the learned pixels changed since the last call: the camera or the occluder moved."""
        if len(self._before) >= 10:
            now, before = luma[self._places] + 1.0, self._before
            gain = np.clip(np.median(now / before), 0.7, 1.4)
            if np.mean(np.abs(now - gain * before) > 4 * SAME) > 0.25:
                self._steady[:], self._taught = 0, True
        if self._taught:
            rows, columns = np.nonzero(self._steady[::4, ::4] > SURE)
            every = max(1, len(rows) // 400)
            self._places = rows[::every] * 4 * self._step, columns[::every] * 4 * self._step
        self._before, self._taught = luma[self._places] + 1.0, False
