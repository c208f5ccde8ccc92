"""The cost of each step on one core, beside a network's in the same run."""

import time

import numpy as np

from benchmarks.papers.occluders import KINDS, cover
from benchmarks.papers.recovery import IN_PLACE
from benchmarks.papers.study import Study
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.occlusion.fill import fill
from faceocc_stream.occlusion.mask import find_visible
from faceocc_stream.occlusion.prior import load_prior
from faceocc_stream.repair.outliner import outline
from faceocc_stream.repair.restore import restore
from faceocc_stream.repair.sampling import recover


def speed(study: Study) -> None:
    prior, rng, kinds = load_prior(), np.random.default_rng(0), list(KINDS)
    cases = [cover(one.face, IN_PLACE, kinds[index % len(kinds)], rng) for index, one in enumerate(study.real[:140])]
    steps = {
        "YuNet on 160x160, for scale": lambda face, _: study.detector.detect(np.pad(face, 24)),
        "A patch's mask, with the locator": lambda face, _: find_visible(
            face, prior, belief=load_locator().read(face, IN_PLACE).belief_at(IN_PLACE)
        ),
        "Live fill": lambda face, hidden: fill(face, ~hidden, prior),
        "Confidence-oriented sampling": lambda face, hidden: recover(face, ~hidden, prior),
        "The whole method, with the outliner": lambda face, _: restore(face, prior, belief=outline(face)),
        "The whole method, alone": lambda face, _: restore(face, prior),
    }
    costs = {name: [] for name in steps}
    for name, step in steps.items():
        for case in [cases[0], *cases]:
            began = time.process_time()
            step(*case)
            costs[name].append(1000 * (time.process_time() - began))
        del costs[name][0]  # loading and compiling
    unit = np.median(next(iter(costs.values())))
    rows = [
        [name, f"{np.median(ms):.1f}", f"{max(ms):.1f}", f"{np.median(ms) / unit:.1f}"] for name, ms in costs.items()
    ]
    study.table("speed", f"CPU time on {len(cases)} covered faces", ["Step", "Median, ms", "Most, ms", "Ratio"], rows)
