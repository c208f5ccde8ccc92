"""Times each stage on its own, and the work that must not grow."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from benchmarks.yardstick import Yardstick, table
from faceocc_stream import models
from faceocc_stream.demo import stage
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.detect.motion_gate import MotionGate
from faceocc_stream.detect.search import Search
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.faces import OVAL, coloured, unit
from faceocc_stream.identify.features import Encoder
from faceocc_stream.identify.look import Look
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.media import orl
from faceocc_stream.occlusion.fill import fill_colour
from faceocc_stream.occlusion.prior import load_prior
from faceocc_stream.settings.options import Recognition, Stages
from faceocc_stream.stitch.canvas import Canvas
from faceocc_stream.tracking.eraser import Eraser
from faceocc_stream.tracking.fixed_occluders import FixedOccluders
from faceocc_stream.tracking.patches import Cutter
from faceocc_stream.tracking.pipeline import Pipeline


def milliseconds(work: Callable[[], object], repeats: int = 40) -> float:
    work()
    began = time.process_time()
    for _ in range(repeats):
        work()
    return 1000 * (time.process_time() - began) / repeats


def _recognition() -> Recognition:
    return Recognition(models=Path(os.environ["FACEOCC_MODELS"]))


def _filled(encoder: Encoder, people: int) -> Recogniser:
    """A recogniser with generated features, two photos a person."""
    recogniser, rng = Recogniser(encoder), np.random.default_rng(0)
    shape = encoder.enrol(np.zeros(OVAL.shape, np.uint8)).shape
    for person in range(people):
        recogniser.put(str(person), str(person), list(unit(rng.normal(size=(2, *shape)))))
    return recogniser


def stages(_: Yardstick) -> None:
    detector, encoder, prior = models.load_detector(_recognition()), models.load_encoder(_recognition()), load_prior()
    frame = stage.backdrop()
    stage.draw(frame, orl.photos(1)[0], 240, 130)
    warp, large = find_faces(frame, detector)[0].warp, cv2.resize(frame, (1920, 1080))
    frame, colour = coloured(stage.railing(frame)), coloured(large)
    cutter = Cutter(load_locator(), detector, Eraser(FixedOccluders(frame.shape[:2])), Stages())
    patch, canvas = cutter.cut(frame, warp, min_presence=0), Canvas(OVAL)
    gate, search, recogniser = MotionGate(), Search(detector, load_locator()), _filled(encoder, 100)
    for _ in range(8):
        canvas.place(patch.face, patch.weight)
    probe = encoder.probe(Look(patch.face, patch.visible))
    work = {
        "Embed a look": lambda: encoder.probe(Look(patch.face, patch.visible)),
        "Motion gate, 1080p": lambda: gate.windows(large),
        "Search a 200-pixel window": lambda: search.find(colour, [(100, 100, 200, 200)], 0),
        "Search 1080p, one budget": lambda: search.find(colour, [(0, 0, 1920, 1080)], 0),
        "Locate, cut and mask a patch": lambda: cutter.cut(frame, warp, min_presence=0),
        "Align and stitch it": lambda: canvas.add(patch.face, patch.weight),
        "Refine and render a canvas": lambda: (canvas.refine(), canvas.render()),
        "Recover": lambda: fill_colour(patch.face, patch.weight, prior),
        "Shortlist and SRC, 100 people": lambda: recogniser.weigh(probe, np.zeros(0)),
    }
    costs = {label: milliseconds(one) for label, one in work.items()}
    rows = ([label, f"{cost:.2f}", f"{cost / costs['Embed a look']:.2f}"] for label, cost in costs.items())
    table("Stages, on one core", ("Stage", "ms", "To one embedding"), rows)


def growth(_: Yardstick) -> None:
    detector, encoder, photo = (
        models.load_detector(_recognition()),
        models.load_encoder(_recognition()),
        orl.photos(1)[0],
    )
    look, few, many = Look(cv2.resize(photo, OVAL.shape), OVAL), _filled(encoder, 100), _filled(encoder, 10_000)
    features = [encoder.enrol(look.face)]
    looks = [milliseconds(lambda one=one: one.match(look)) for one in (few, many)]
    additions = [milliseconds(lambda one=one: one.put("new", "New", features), 1000) for one in (few, many)]

    frames = [stage.backdrop() for _ in range(40)]
    for step, frame in enumerate(frames):
        stage.draw(frame, photo, 240 + 30 * np.sin(step * np.pi / 20), 130)
    pipeline, minutes, tracks = Pipeline("desk", detector, few, _recognition()), [], set()
    for minute in range(60):
        began = time.process_time()
        for number in range(300 * minute, 300 * (minute + 1)):
            luma = frames[number % 40]
            events = pipeline.process(SimpleNamespace(pts=number / 5, corrupt=False, luma=luma, colour=coloured(luma)))
            tracks |= {event.track for event in events}
        minutes.append(1000 * (time.process_time() - began) / 60)
    pairs = {
        "A look, among 100 and 10,000 people": looks,
        "Adding a person to 100 and to 10,000": additions,
        f"A second of an hour's stay ({len(tracks)} track), in its first and last 5 minutes": (
            np.mean(minutes[:5]),
            np.mean(minutes[-5:]),
        ),
    }
    rows = ([label, f"{small:.2f}", f"{large:.2f}", f"{large / small:.2f}"] for label, (small, large) in pairs.items())
    table("As the work grows", ("Work", "Small, ms", "Large, ms", "Ratio"), rows)
