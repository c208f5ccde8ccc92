"""`faceocc repair` with no mask and no landmarks given, on covered photos and on bare ones."""

import numpy as np

from benchmarks.papers.occluders import KINDS, cover
from benchmarks.papers.study import GROUPS, Study
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import Image, Mask, crop, grey, share
from faceocc_stream.occlusion.mask import find_visible
from faceocc_stream.occlusion.prior import load_prior
from faceocc_stream.repair.photo import place_face, repair

FACES_A_KIND = 40
VARIANTS = {"Default": (True, True), "No locator": (False, True), "Neither network": (False, False)}
"""Whether the locator places the face, and whether the outliner gives evidence for the mask."""


def attempt(study: Study, photo: Image, locator: bool, outliner: bool) -> tuple[Image, Mask]:
    """The repaired photo and its hidden pixels. A photo in which no face is found stays as it is."""
    if locator:
        warp = place_face(grey(photo), study.detector)
    else:
        warp = next((one.warp for one in find_faces(grey(photo), study.detector)), None)
    if warp is None:
        return photo, np.zeros(photo.shape[:2], bool)
    result = repair(photo, warp, load_prior(), outliner=outliner)
    return result.recovered, ~result.visible


def covered(study: Study) -> None:
    rng, rows, pictures = np.random.default_rng(1), {kind: [] for kind in (*KINDS, "mean")}, []
    sets = {"colour": study.generated, "grey": study.real}
    for subjects in sets.values():
        scores = np.zeros((len(KINDS), FACES_A_KIND, len(VARIANTS), 2))
        for row, kind in enumerate(KINDS):
            for column, index in enumerate(rng.permutation(len(subjects))[:FACES_A_KIND]):
                truth, warp = subjects[index].photo, subjects[index].warp
                photo, hidden = cover(truth, warp, kind, rng)
                results = [attempt(study, photo, *variant) for variant in VARIANTS.values()]
                for score, (recovered, marked) in zip(scores[row, column], results, strict=True):
                    before, after = (np.square(one - truth.astype(np.float32)).sum() for one in (photo, recovered))
                    score[:] = (marked & hidden).sum() / (marked | hidden).sum(), 10 * np.log10(before / after)
                if column == 0:
                    steps = [one for recovered, marked in results[::2] for one in (marked * np.uint8(255), recovered)]
                    pictures.append([crop(one, warp) for one in (photo, *steps, truth)])
        means = scores.mean(axis=1)
        for cells, pairs in zip(rows.values(), [*means, means.mean(axis=0)], strict=True):
            cells += [f"{overlap:.2f}, {gain:.1f}" for overlap, gain in pairs]
    head = ["Occluder", *(f"{variant}, {name}" for name in sets for variant in VARIANTS)]
    title = f"Repair: IoU, and dB of squared error removed, as means over {FACES_A_KIND} photos"
    study.table("masks", title, head, [[kind.capitalize(), *cells] for kind, cells in rows.items()])
    study.sheet("masks", ["Covered", "Mask", "Repaired", "No network", "No network", "Truth"], pictures)


def bare(study: Study) -> None:
    marked = {}
    for subject in study.generated + study.real:
        photo, warp = subject.photo, subject.warp
        trials = (photo, True, True), (grey(photo), True, True), (photo, False, False)
        masks = [crop(attempt(study, *trial)[1].astype(np.float32), warp) > 0.5 for trial in trials]
        belief = load_locator().read(grey(photo), warp).belief_at(warp)
        masks += [~find_visible(subject.face, load_prior(), belief=evidence) for evidence in (belief, None)]
        marked[subject.name] = [share(mask) for mask in masks]
    everyone = {"generated": [one.name for one in study.generated], "real": [one.name for one in study.real]}
    rows = []
    for group, names in (everyone | GROUPS).items():
        shares = [marked[name] for name in names if name in marked]
        rows.append([group.capitalize(), len(shares), *(f"{mean:.1%}" for mean in np.mean(shares, axis=0))])
    head = ["Group", "Photos", "Repair", "Repair, grey", "Repair, neither network", "Live", "Live, no locator"]
    study.table("bare", "Bare faces: the mean share of the face marked as hidden", head, rows)
