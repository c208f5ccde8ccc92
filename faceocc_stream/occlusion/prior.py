"""What faces look like: the parameters of Lin and Tang's quality model, and their file."""

import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import numpy as np

from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import FACE_SIZE, Face, Floats
from faceocc_stream.occlusion.subspace import Subspace

SHIPPED = Path(__file__).parent.parent / "data" / "prior.npz"
FORMAT = 1
MAX_BYTES = 64 << 20
"""Of a prior's arrays, unpacked. The shipped one has about 4 MB."""

RADIUS = 2
AROUND = np.array([(y, x) for y in range(-2, 3) for x in range(-2, 3) if 0 < y * y + x * x <= RADIUS**2])
"""The (row, column) steps from a pixel to the others in its patch (21)."""
CELL = 4
"""The pixels of a CELL x CELL square share their reference patches."""
CELLS = FACE_SIZE // CELL


@dataclass(frozen=True, eq=False)
class Patterns:
    """The local half of the quality model: K reference patches for each cell, as float32 (CELLS, CELLS, K, ...).

    Each stands for a cluster of training patches, less the mean of their surroundings.
    """

    centres: Floats
    """The centre pixel's value, s' in (22)."""
    surrounds: Floats
    """The other pixels' values, R' in (23), in the order of `AROUND`."""
    variances: Floats
    """The cluster's variance for one pixel, which is half the paper's sigma_l squared."""
    shares: Floats
    """The share of the cell's training patches in the cluster."""


@dataclass(frozen=True, eq=False)
class FacePrior:
    subspace: Subspace
    """Its first two directions are a change of offset and of gain."""
    patterns: Patterns
    _reduced: dict[tuple[int, int], Subspace] = field(default_factory=dict, repr=False)

    @property
    def mean(self) -> Face:
        """The mean face, as float32 in ordinary grey levels."""
        face: Face = 128 + 45 * self.subspace.mean
        return face

    def at(self, side: int, rank: int) -> Subspace:
        """`Subspace.reduced`, worked out once."""
        if (side, rank) not in self._reduced:
            self._reduced[side, rank] = self.subspace.reduced(side, rank)
        return self._reduced[side, rank]


def save_prior(prior: FacePrior, path: Path) -> None:
    """Write `prior` whole or not at all, as an .npz file of plain arrays."""
    model, patterns = prior.subspace, prior.patterns
    arrays = {"mean": model.mean, "basis": model.basis, "noise": model.noise, **vars(patterns)}
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / "prior.npz"
        halved = {name: array.astype(np.float16) for name, array in arrays.items()}
        np.savez_compressed(draft, format=FORMAT, allow_pickle=False, **halved)
        draft.replace(path)


def load_prior(path: Path | None = None) -> FacePrior:
    """The prior that `faceocc train-prior` saved at `path`, or the shipped one."""
    return _shipped() if path is None else _read(path)


@cache
def _shipped() -> FacePrior:
    return _read(SHIPPED)


def _read(path: Path) -> FacePrior:
    try:
        with ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise FaceoccError(f"{path} is too large for a face prior: the limit is {MAX_BYTES >> 20} MB unpacked")
        with np.load(path, allow_pickle=False) as file:
            if (version := int(file["format"])) > FORMAT:
                raise FaceoccError(f"{path} is a face prior of format {version}, and this version reads {FORMAT}")
            model = Subspace(*(file[name].astype(np.float32) for name in ("mean", "basis", "noise")))
            names = ("centres", "surrounds", "variances", "shares")
            patterns = Patterns(*(file[name].astype(np.float32) for name in names))
        _check(model, patterns)
    except OSError as error:
        raise FaceoccError(f"cannot read the face prior {path}: {str(error.strerror).lower()}") from None
    except (BadZipFile, zlib.error, EOFError, LookupError, MemoryError, TypeError, ValueError):
        raise FaceoccError(f"{path} is damaged, or is not a face prior from `faceocc train-prior`") from None
    return FacePrior(model, patterns)


def _check(model: Subspace, patterns: Patterns) -> None:
    """Compiled loops index these arrays unchecked."""
    face, cells = (FACE_SIZE, FACE_SIZE), (CELLS, CELLS, max(patterns.centres.shape[-1], 1))
    arrays = [model.mean, model.basis, model.noise, *vars(patterns).values()]
    shapes = [face, (max(len(model.basis), 3), *face), face, cells, (*cells, len(AROUND)), cells, cells]
    if [array.shape for array in arrays] != shapes or not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("wrong shapes, or values that are not numbers")
    if min(model.noise.min(), patterns.variances.min(), patterns.shares.min()) <= 0:
        raise ValueError("variances and shares must be positive")
