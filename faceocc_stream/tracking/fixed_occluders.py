"""Learns a camera's fixed occluders: the pixels that never change, although those on both sides of them do."""

from collections.abc import Iterable

import cv2
import numpy as np

from faceocc_stream.faces import Box, Image, Mask, Warp, compose, similarity

MAP_WIDTH = 960
STEADY, LIVELY = 9, 22
"""In grey levels. An occluder's pixel never changes by more than the first between two pictures, which leaves room for
noise, and a pixel that people pass behind soon changes by the second."""
REACH = 31
"""In the map's pixels: the widest occluder that is learned."""
RENEW_EVERY = 2
"""In pictures: how often the occluders are worked out again, and old changes fade."""
MOVED = 0.25
"""If this share of the occluders changes at once, they or the camera have moved."""


class FixedOccluders:
    """Holds the last picture, and the largest change that each pixel has shown. Any passing body teaches it."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._step = -(-max(shape) // MAP_WIDTH)
        self._to_map = similarity(1 / self._step, (0.5 / self._step - 0.5) * (1 + 1j))
        self._activity: Image = np.zeros([max(1, length // self._step) for length in shape], np.uint8)
        self._occluders: Image = np.zeros_like(self._activity)
        self._earlier: Image | None = None
        self._pictures, self._any = 0, False

    @property
    def occluders(self) -> Mask:
        """True on the learned occluders, at a reduced size."""
        return self._occluders > 0

    def hidden(self, window: Warp, shape: tuple[int, ...]) -> Mask:
        """Which pixels of a view lie on a learned occluder. `window` takes them to the picture's."""
        if not self._any:
            return np.zeros(shape[:2], bool)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._occluders, compose(self._to_map, window), shape[1::-1], flags=flags) > 80

    def learn(self, luma: Image, resting: Iterable[Box]) -> None:
        """Compare a picture with the last. Faces that are `resting` have steady skin, and are never learned."""
        picture = cv2.blur(cv2.resize(luma, self._activity.shape[::-1], interpolation=cv2.INTER_LINEAR), (3, 3))
        earlier, self._earlier = self._earlier, picture
        if earlier is None:
            return
        gain = np.clip(np.median((picture[::16, ::16] + 1.0) / (earlier[::16, ::16] + 1.0)), 0.7, 1.4)
        change = cv2.absdiff(picture, cv2.convertScaleAbs(earlier, alpha=gain))
        lively, learned = change[::4, ::4] > LIVELY, self._occluders[::4, ::4] > 0
        if lively.mean() > 2 * MOVED or np.count_nonzero(lively & learned) > MOVED * np.count_nonzero(learned) + 20:
            self._activity[:] = self._occluders[:] = 0
            return
        self._activity = cv2.max(self._activity, change)
        for x, y, width, height in np.array(list(resting), int).reshape(-1, 4) // self._step:
            part = np.s_[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
            self._activity[part] = np.maximum(self._activity[part], (self._occluders[part] == 0) * np.uint8(STEADY + 2))
        self._pictures += 1
        if self._pictures % RENEW_EVERY == 0:
            self._renew(change)

    def _renew(self, change: Image) -> None:
        across, down = (np.ones(shape, np.uint8) for shape in ((1, REACH), (REACH, 1)))
        around = cv2.max(*(cv2.morphologyEx(self._activity, cv2.MORPH_CLOSE, line) for line in (across, down)))
        steady = ((self._activity <= STEADY) & (around >= LIVELY)) * np.uint8(255)
        # The blur has let the changes on each side eat into an occluder by a pixel.
        square = np.ones((3, 3), np.uint8)
        self._occluders = cv2.dilate(cv2.morphologyEx(steady, cv2.MORPH_OPEN, square), square)
        self._any = cv2.hasNonZero(self._occluders)
        # Old changes fade wherever new ones go on nearby, so that something newly put up is learned in time.
        self._activity = cv2.subtract(self._activity, (cv2.dilate(change, across) >= LIVELY).view(np.uint8))
