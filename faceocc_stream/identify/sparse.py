"""Sparse representation classification (Wright et al. 2009; Hu et al., section 3).

Atoms are the rows of an (n, d) array: embeddings, or the pixels of enrolled faces.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky
from scipy.optimize import nnls

from faceocc_stream.faces import Floats, Mask, unit

_BATCH = 64
"""How many atoms join the solver's working set at a time."""
_TINY = 1e-12


@dataclass(frozen=True)
class Representation:
    """A unit probe written as `coefficients @ atoms + error`, plus a little noise."""

    coefficients: Floats
    """One for each atom, as scaled to unit length over the visible entries."""
    error: Floats
    """One for each entry of the probe: zero where it is missing, or close to what the atoms predict."""
    classes: NDArray[np.intp]
    """The distinct labels, in rising order."""
    residuals: Floats
    """For each of `classes`, the share of `probe - error` that its atoms alone leave: 0 is a perfect fit, 1 none."""
    concentration: float
    """Wright's sparsity concentration index: 1 if one class has all the weight, 0 if all have the same."""

    @property
    def best(self) -> int:
        """The label with the least residual."""
        return int(self.classes[self.residuals.argmin()])


def lasso(atoms: Floats, target: Floats, penalty: float, *, start: Floats | None = None) -> Floats:
    """The exact minimiser of `|target - x @ atoms|^2 / 2 + penalty * |x|_1`, for `penalty` above 0.

    Only atoms that could lower the objective enter the solver, so a large dictionary costs little more than one
    product with it. `start`, the answer to a similar problem, tells which to try first.
    """
    coefficients = np.zeros(len(atoms), atoms.dtype)
    if len(atoms) <= _BATCH:
        coefficients[:] = _small_lasso(atoms, target, penalty)
        return coefficients
    chosen = np.flatnonzero(start) if start is not None else np.zeros(0, np.intp)
    while True:
        subset = atoms[chosen]
        coefficients[chosen] = _small_lasso(subset, target, penalty)
        pull = np.abs(atoms @ (target - coefficients[chosen] @ subset))
        pull[chosen] = 0
        strongest = np.argsort(-pull)[:_BATCH]
        joining = strongest[pull[strongest] > penalty]
        if not joining.size:
            return coefficients
        chosen = np.concatenate([chosen, joining])


def _small_lasso(atoms: Floats, target: Floats, penalty: float) -> Floats:
    """The lasso's dual is a least-distance problem, which one NNLS solves (Lawson and Hanson, chapter 23)."""
    count, length = len(atoms), float(np.linalg.norm(target))
    if not count or length < _TINY:
        return np.zeros(count)
    gram = (atoms @ atoms.T).astype(np.float64)
    # Rounding can leave the Gram matrix of repeated atoms slightly indefinite.
    gram.flat[:: count + 1] += np.finfo(atoms.dtype).eps * (4 * gram.trace() + 1)
    root, pull = cholesky(gram, check_finite=False), atoms @ target
    system = np.empty((count + 1, 2 * count))
    system[:-1, :count], system[:-1, count:] = root, -root
    system[-1] = (np.concatenate([pull, -pull]) - penalty) / length
    goal = np.zeros(count + 1)
    goal[-1] = 1
    weights = nnls(system, goal, maxiter=100 * count)[0]
    coefficients: Floats = (weights[:count] - weights[count:]) * length / (1 - system[-1] @ weights)
    return coefficients


def robust_lasso(
    atoms: Floats, target: Floats, penalty: float, error_penalty: float, *, steps: int = 8
) -> tuple[Floats, Floats]:
    """`x` and `e` that minimise `|target - x @ atoms - e|^2 / 2 + penalty * |x|_1 + error_penalty * |e|_1`.

    This is Wright's extended dictionary [A, I] without forming it: eliminating `e` leaves a Huber loss, and each of
    the `steps` lowers that loss by one reweighted lasso.
    """
    coefficients = lasso(atoms, target, penalty)
    for _ in range(steps):
        weights = np.sqrt(error_penalty / np.maximum(np.abs(target - coefficients @ atoms), error_penalty))
        coefficients = lasso(atoms * weights, target * weights, penalty, start=coefficients)
    misfit = target - coefficients @ atoms
    return coefficients, misfit - misfit.clip(-error_penalty, error_penalty)


def represent(
    atoms: Floats,
    labels: NDArray[np.integer],
    probe: Floats,
    *,
    visible: Mask | None = None,
    sparsity: float = 0.05,
    tolerance: float | None = None,
    steps: int = 6,
) -> Representation:
    """Write `probe` (d,) as a sparse sum of `atoms` (n, d), and measure how well each label's atoms explain it.

    Entries where `visible` (d,) is false have no say. The atoms and the probe are scaled to unit length over the rest.

    `sparsity`, between 0 and 1, weighs the l1 norm of the coefficients: raising it leaves fewer of them.
    `tolerance` adds the error term for occlusion that was not detected. It is the misfit, as a share of the probe's
    root mean square, past which an entry counts as corrupt; `steps` is the effort spent on finding those entries.
    """
    kept = slice(None) if visible is None else np.flatnonzero(visible)
    atoms, target = (
        unit(atoms[:, kept].astype(np.float32, copy=False)),
        unit(probe[kept].astype(np.float32, copy=False)),
    )
    error = np.zeros(len(probe), np.float32)
    if tolerance is not None and target.any():
        # Under the Huber loss no atom can pull harder than `tolerance`, so the penalty shrinks with it.
        penalties = sparsity * min(tolerance, 1), tolerance / len(target) ** 0.5
        coefficients, error[kept] = robust_lasso(atoms, target, *penalties, steps=steps)
    else:
        coefficients = lasso(atoms, target, sparsity)
    return by_label(atoms, labels, target - error[kept], coefficients, error)


def by_label(
    atoms: Floats, labels: NDArray[np.integer], target: Floats, coefficients: Floats, error: Floats
) -> Representation:
    """How well each label's share of `coefficients` explains `target`, from which `error` is already taken."""
    classes, members = np.unique(labels, return_inverse=True)
    used = np.flatnonzero(coefficients)
    present, rows = np.unique(members[used], return_inverse=True)
    by_class = np.zeros((len(present), len(used)), np.float32)
    by_class[rows, np.arange(len(used))] = coefficients[used]
    residuals = np.ones(len(classes))
    residuals[present] = np.linalg.norm(target - by_class @ atoms[used], axis=1) / (np.linalg.norm(target) + _TINY)
    concentration = _concentration(np.abs(by_class).sum(axis=1), len(classes))
    return Representation(coefficients, error, classes.astype(np.intp), residuals, concentration)


def _concentration(weights: Floats, classes: int) -> float:
    if not weights.size:
        return 0.0
    return 1.0 if classes == 1 else float((classes * weights.max() / weights.sum() - 1) / (classes - 1))
