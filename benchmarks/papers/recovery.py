"""Lin and Tang's figure 3 and table 2."""

from functools import partial

import numpy as np
from scipy.optimize import nnls

from benchmarks.papers.occluders import KINDS, cover
from benchmarks.papers.study import Study
from faceocc_stream.faces import OVAL, Face, Floats, Mask, crop, share, similarity
from faceocc_stream.occlusion.fill import fill
from faceocc_stream.occlusion.prior import FacePrior, load_prior
from faceocc_stream.occlusion.train import normalised
from faceocc_stream.repair.local import local_energies
from faceocc_stream.repair.sampling import recover

IN_PLACE = similarity(1, 0)
NEIGHBOURS = 30


def quality(study: Study) -> None:
    prior, rng, rows = load_prior(), np.random.default_rng(0), []
    faces = [subject.face for subject in study.generated + study.real[:100]]
    for side in (0, 24, 36, 48, 60, 72, 84):
        measures = []
        for face in faces:
            covered, hidden = cover(face, IN_PLACE, "object, large", rng, side=side) if side else (face, ~OVAL)
            # Normalised as the bare face is, or a bright occluder would flatten the rest and lower its energy.
            values = (covered.astype(np.float32) - face[OVAL].mean()) / face[OVAL].std()
            energies = prior.subspace.energy(values) / face.size, local_energies(values, prior.patterns).mean()
            measures.append([100 * share(hidden), *energies])
        rows.append(np.mean(measures, axis=0))
    covered, overall, local = np.transpose(rows)
    cells = [[f"{row[0]:.0f}%", f"{row[1]:.2f}", f"{row[2]:.3f}"] for row in rows]
    study.table("quality", f"Quality energy a pixel, over {len(faces)} faces", ["Covered", "Global", "Local"], cells)
    study.plot("quality", "Covered, %", "Energy a pixel", {"Global": (covered, overall), "Local": (covered, local)})


def linear_fit(face: Face, visible: Mask, prior: FacePrior) -> Face:
    """Hwang and Lee: the least-squares combination of the principal components, with no prior on its weights."""
    basis = prior.subspace.basis.astype(np.float64)  # its first two rows are a constant and the mean face
    known = basis[:, visible]
    return np.where(visible, face, np.tensordot(np.linalg.solve(known @ known.T, known @ face[visible]), basis, 1))


def convex_fit(face: Face, visible: Mask, examples: Floats) -> Face:
    """Mo et al.: a convex combination of the training faces nearest to this one, each brought to its tone."""
    target, known = face[visible].astype(np.float32), examples[:, visible]
    level, contrast = known.mean(axis=1, keepdims=True), known.std(axis=1, keepdims=True)
    known = (known - level) / contrast
    wanted = (target - target.mean()) / target.std()
    near = np.argsort(-(known @ wanted))[:NEIGHBOURS]
    heavy = len(wanted)  # a last equation of this weight makes the coefficients add up to 1
    weights = nnls(np.vstack([known[near].T, np.full(NEIGHBOURS, heavy)]), np.append(wanted, heavy))[0]
    mixture = np.tensordot(weights, (examples[near] - level[near, None]) / contrast[near, None], 1)
    return np.where(visible, face, mixture * target.std() + target.mean())


def snr(study: Study) -> None:
    prior, rng = load_prior(), np.random.default_rng(0)
    examples = np.stack(
        [normalised(crop(one.photo, one.warp).astype(np.float32)) for one in study.portraits if not one.held_out]
    )
    methods = {
        "Linear fit": partial(linear_fit, prior=prior),
        "Convex fit": partial(convex_fit, examples=examples),
        **{model.title(): partial(recover, prior=prior, model=model) for model in ("global", "local", "both")},
        "Live fill": partial(fill, prior=prior),
    }
    faces, rows, pictures = [subject.face for subject in study.generated[::2] + study.real[:50]], [], []
    for kind in KINDS:
        errors, signal = np.zeros(len(methods)), 0.0
        for face in faces:
            covered, hidden = cover(face, IN_PLACE, kind, rng)
            hidden |= covered != face  # the true mask, soft rim included
            results = [method(covered, ~hidden).clip(0, 255) for method in methods.values()]
            errors += [np.square(result - face.astype(np.float32)).sum() / face[OVAL].var() for result in results]
            signal += np.square(normalised(face.astype(np.float32))).sum()
            if face is faces[len(rows)]:
                pictures.append([covered, *results, face])
        rows.append([kind.capitalize(), *(f"{value:.1f}" for value in 10 * np.log10(signal / errors))])
    study.table("recovery", f"Recovery SNR in dB, over {len(faces)} faces", ["Occluder", *methods], rows)
    study.sheet("recovery", ["Covered", *methods, "Truth"], pictures)
