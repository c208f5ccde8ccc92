"""The only pictures that shipped parameters are fitted on: SFHQ's generated faces, and Pointing'04."""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from faceocc_stream.detect.detectors import Detector
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import Image, Warp, crop

HELD_OUT_EVERY = 12
FRONTAL = 0.4
"""The largest turn of a face that counts as seen from the front."""


@dataclass(frozen=True)
class Portrait:
    path: Path
    photo: Image
    warp: Warp
    turn: float
    person: str
    held_out: bool


def wears_something(face: Image) -> bool:
    """Whether an aligned colour face seems to wear dark glasses or a mask, as some of the generated ones do."""
    lab = cv2.cvtColor(face, cv2.COLOR_BGR2Lab).astype(np.float32)
    eyes = np.concatenate([lab[46:62, 28:48], lab[46:62, 64:84]]).reshape(-1, 3)
    brow, nose = lab[30:46, 46:66].reshape(-1, 3), lab[66:84, 36:76].reshape(-1, 3)
    dark_eyes = np.median(eyes[:, 0]) < 0.5 * np.median(nose[:, 0])
    odd_colour = min(np.linalg.norm(np.median(part, 0)[1:] - 128) for part in (nose, eyes)) < 0.35 * np.linalg.norm(
        np.median(brow, 0)[1:] - 128
    )
    return bool(dark_eyes or odd_colour or np.median(nose[:, 1]) < 127)


def load_portraits(data: Path, detector: Detector, *, profiles: bool = False) -> list[Portrait]:
    """Colour portraits with bare faces. Some people are marked as held out, to test on."""
    people = [[path] for path in sorted((data / "synthetic").glob("*.jpg"))]
    for folder in sorted((data / "pointing04").iterdir()):
        poses = sorted(folder.glob("*.jpg"))
        people.append([path for path in poses if profiles or not re.search(r"pan[+-](60|75|90)", path.name)])
    portraits = []
    for number, paths in enumerate(people):
        for path in paths:
            photo = cv2.imread(str(path))
            found = find_faces(photo, detector)
            if found and found[0].score > 0.8:
                face, posed = found[0], len(paths) > 1  # Pointing'04's people wear nothing but clear glasses
                turned = abs(face.turn) > FRONTAL
                if posed or (profiles and turned) or not wears_something(crop(photo, face.warp)):
                    held_out = number % HELD_OUT_EVERY == 0
                    portraits.append(Portrait(path, photo, face.warp, face.turn, str(number), held_out))
    return portraits
