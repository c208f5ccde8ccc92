"""A small network that outlines whatever covers an aligned face, in colour and at the face's full resolution.

The locator works at half the resolution, which suits video but cannot follow lettering or a fine texture in
a photo. `fitting/outliner.py` trains this one, on drawn occluders only.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from faceocc_stream.faces import FACE_SIZE, Floats, Image
from faceocc_stream.networks import Network
from faceocc_stream.occlusion.mask import chance_of

WEIGHTS = Path(__file__).parent.parent / "data" / "outliner.onnx"
CHANNELS = 4


def _standardise(picture: Image) -> Floats:
    mean, deviation = cv2.meanStdDev(picture)
    return (picture - np.float32(mean.item())).astype(np.float32, copy=False) / np.float32(deviation.item() + 4)


def planes(picture: Image) -> Floats:
    """The network's input for a grey or BGR uint8 face: standardised brightness, plain brightness, and chroma."""
    colour = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    luma, red, blue = cv2.split(cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb).astype(np.float32) - 128)
    return np.stack([_standardise(luma), luma / 128, red / 20, blue / 20])


@cache
def _network() -> Network:
    return Network(WEIGHTS, (1, CHANNELS, FACE_SIZE, FACE_SIZE))


def outline(picture: Image) -> Floats:
    """The belief, 0 to 1, that each pixel of a grey or BGR uint8 face is visible. Its mirror image votes too."""
    network = _network()
    straight = network(planes(picture)[None])[0][0, 0].copy()
    mirrored = network(planes(cv2.flip(picture, 1))[None])[0][0, 0, :, ::-1]
    return chance_of((straight + mirrored) / 2)
