"""Whether a connected camera really sees anything. No I/O: it is told what each second brought."""

from collections import Counter, deque

import cv2
import numpy as np

from faceocc_stream.events import CameraState
from faceocc_stream.faces import Image

REASONS: dict[CameraState, str] = {
    "dark": "the picture is black",
    "covered": "the picture is blank: something covers the lens",
    "corrupt": "the frames are damaged, or none can be decoded",
    "frozen": "the camera stopped sending",
}
_BLACK = 32  # video's black is 16
_LEAST_CONTRAST = 10


def judge_picture(luma: Image) -> CameraState:
    """`dark`, `covered` or `watching`. Averaging removes the sensor's noise, and percentiles a burnt-in clock."""
    step = max(1, luma.shape[1] // 256)
    small = cv2.resize(np.ascontiguousarray(luma[::step, ::step]), (32, 24), interpolation=cv2.INTER_AREA)
    low, high = np.sort(small, axis=None)[[15, -16]].tolist()
    if high - low >= _LEAST_CONTRAST:
        return "watching"
    return "dark" if high < _BLACK else "covered"


class PictureHealth:
    """Turns verdicts on single seconds into a state that does not flicker."""

    def __init__(self) -> None:
        self.state: CameraState = "starting"
        self._recent: deque[CameraState] = deque(maxlen=7)

    def second(self, verdict: CameraState) -> None:
        """A fault counts once it fills five of seven seconds, and is over after two good ones."""
        self._recent.append(verdict)
        faults = Counter(one for one in self._recent if one != "watching")
        if verdict != "watching" and faults.total() >= 5:
            self.state = faults.most_common(1)[0][0]
        elif self.state != "watching" and list(self._recent)[-2:] == ["watching", "watching"]:
            self.state = "watching"
            self._recent.clear()
