"""Wright et al.'s experiment on occlusion that nothing has detected."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from sklearn.datasets import load_sample_image

from benchmarks.papers.contiguous import represent_contiguous
from benchmarks.papers.study import Study
from faceocc_stream.faces import Floats, Image
from faceocc_stream.identify.sparse import represent

SHAPE = (48, 42)
PUBLISHED = {30: 98.5, 40: 90.3, 50: 65.3}
METHODS = {
    "No error term": partial(represent, sparsity=0.005),
    "Wright's error term": partial(represent, sparsity=0.05, tolerance=0.02, steps=10),
    "Contiguous error term": partial(represent_contiguous, sparsity=0.005, shape=SHAPE, steps=10),
}


def _subsets(folder: Path, *numbers: int) -> tuple[list[Image], Floats]:
    paths = [path for number in numbers for path in sorted((folder / f"subset{number}").glob("*.png"))]
    return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths], np.array([int(p.name[5:7]) for p in paths])


def _vector(face: Image) -> Floats:
    return cv2.resize(face.astype(np.float32), SHAPE[::-1], interpolation=cv2.INTER_AREA).ravel()


def _blocked(face: Image, picture: Image, percent: int, rng: Generator) -> Image:
    side, face = round((face.size * percent / 100) ** 0.5), face.copy()
    top, left = (rng.integers(length - side + 1) for length in face.shape)
    face[top : top + side, left : left + side] = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    return face


def yale_b(study: Study) -> None:
    (gallery, labels), (faces, truth) = _subsets(study.data / "yale_b", 1, 2), _subsets(study.data / "yale_b", 3)
    atoms, rng = np.stack([_vector(face) for face in gallery]), np.random.default_rng(0)
    picture = cv2.cvtColor(load_sample_image("china.jpg"), cv2.COLOR_RGB2GRAY)[:, :427]
    probes = [[_vector(_blocked(face, picture, percent, rng)) for face in faces] for percent in PUBLISHED]
    rates = {"Published": list(PUBLISHED.values())}
    for name, method in METHODS.items():
        named = [[method(atoms, labels, probe).best for probe in level] for level in probes]
        rates[name] = list(100 * (named == truth).mean(axis=1))
    title = f"Extended Yale B: percent right of {len(faces)} faces, with {len(gallery)} enrolled"
    rows = [[name, *(f"{rate:.1f}" for rate in row)] for name, row in rates.items()]
    study.table("yale-b", title, ["Covered", *(f"{percent}%" for percent in PUBLISHED)], rows)
    study.plot("yale-b", "Covered, %", "Right, %", {name: (list(PUBLISHED), row) for name, row in rates.items()})
