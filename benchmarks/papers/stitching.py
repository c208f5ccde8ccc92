"""Hu et al.'s two experiments, on the pipeline's canvas and the `classic` profile's recogniser."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.papers.study import Study
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.faces import (
    FACE_SIZE,
    OVAL,
    Face,
    Floats,
    Image,
    Mask,
    Warp,
    compose,
    crop,
    grey,
    similarity,
)
from faceocc_stream.identify.look import Look
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.identify.sparse import represent
from faceocc_stream.media.decode import read_file
from faceocc_stream.media.photos import read_photo
from faceocc_stream.models import load_detector, load_encoder
from faceocc_stream.occlusion.fill import spread
from faceocc_stream.occlusion.prior import load_prior
from faceocc_stream.occlusion.subspace import shrink
from faceocc_stream.settings.options import Recognition
from faceocc_stream.stitch.canvas import Canvas
from faceocc_stream.stitch.lucas_kanade import BACKWARD, IDENTITY, align

CLASSIC = Recognition(profile="classic")
VARIANCES = (5, 10, 15, 20)
PATCH = 0.6
"""A patch's share of the picture's width and of its height."""
MARGIN = 16
WHOLE = np.ones((FACE_SIZE, FACE_SIZE), bool)
LOOKS_A_PERSON, PATCHES_A_LOOK = 6, 8


def window(shape: tuple[int, ...], place: Sequence[float]) -> Mask:
    """A patch's mask. `place` goes from (0, 0) for the top left corner to (1, 1) for the bottom right."""
    size = np.rint(PATCH * np.array(shape)).astype(int)
    top, left = np.rint((shape - size) * place).astype(int)
    visible = np.zeros(shape, bool)
    visible[top : top + size[0], left : left + size[1]] = True
    return visible


def restitch(image: Image, variance: float, rng: Generator, *, aligned: bool = True) -> tuple[Floats, Mask]:
    """Cut an image into four displaced corner patches, and stitch them. Nothing is known of where they truly lay."""
    padded = np.pad(image, MARGIN)
    canvas = Canvas(np.ones(padded.shape, bool), levels=(3, 2, 1, 0), stiffness=1 / variance)
    for corner in product((0, 1), repeat=2):
        visible = np.pad(window(image.shape, corner), MARGIN)
        shift = np.rint(rng.normal(0, variance**0.5, 2)).astype(int).clip(-MARGIN, MARGIN)
        top, left = np.argwhere(visible)[0]
        bottom, right = np.argwhere(visible)[-1] + 1
        patch = np.pad(
            padded[top:bottom, left:right], ((top, len(padded) - bottom), (left, padded.shape[1] - right)), "edge"
        )
        (canvas.add if aligned else canvas.place)(*(np.roll(one, shift, (0, 1)) for one in (patch, visible)))
    if aligned:
        canvas.refine(2)
    back = compose(canvas.drift(), similarity(1, MARGIN * (1 + 1j)))
    picture, seen = (
        cv2.warpAffine(one.astype(np.float32), back, image.shape[::-1], flags=BACKWARD)
        for one in (canvas.render()[0], canvas.visible)
    )
    return picture, seen > 0.99


def enrolled(people: dict[str, list[Face]]) -> Recogniser:
    encoder = load_encoder(CLASSIC)
    recogniser = Recogniser(encoder)
    for person, faces in people.items():
        recogniser.put(person, person, [encoder.enrol(face) for face in faces])
    return recogniser


def yale(study: Study) -> None:
    paths = list({path.read_bytes(): path for path in sorted((study.data / "yale").iterdir())}.values())
    images, people = [grey(read_photo(path)) for path in paths], [path.name.split(".")[0] for path in paths]
    faces, rng = [crop(image, study.find(image)) for image in images], np.random.default_rng(0)
    halves: list[dict[str, list[Face]]] = [defaultdict(list), defaultdict(list)]
    for index, (person, face) in enumerate(zip(people, faces, strict=True)):
        halves[index % 2][person].append(face)
    recognisers = [enrolled(half) for half in reversed(halves)]  # each face is judged by the other half

    def right(looks: Sequence[tuple[Face, Mask]]) -> float:
        named = [recognisers[index % 2].match(Look(*look)).person for index, look in enumerate(looks)]
        return 100 * float(np.mean(np.array(named) == people))

    def errors(pictures: list[Image], looks: list[tuple[Floats, Mask]]) -> list[float]:
        return [np.abs(made - true)[seen].mean() for true, (made, seen) in zip(pictures, looks, strict=True)]

    rows, rates, curves = [], [], {}
    for variance in VARIANCES:
        whole = [restitch(image, variance, rng) for image in images]
        loose = [restitch(image, variance, rng, aligned=False) for image in images]
        looks = [
            (crop(picture, warp), crop(seen.astype(np.float32), warp) > 0.99)
            for picture, seen in whole
            for warp in [study.find(np.where(seen, picture, 255).astype(np.uint8))]
        ]
        error, control = errors(images, whole), errors(images, loose)
        rates.append(right(looks))
        curves[f"Variance {variance}"] = range(len(images)), error
        rows.append([variance, f"{np.mean(error):.1f}", f"{np.mean(control):.1f}", f"{rates[-1]:.1f}"])
    original = right([(face, WHOLE) for face in faces])
    head = ["Variance", "Pixel error", "Pixel error, not aligned", "Right, %"]
    study.table("yale", f"Yale: {len(images)} images", head, [*rows, ["Originals", 0, 0, f"{original:.1f}"]])
    study.plot(
        "yale-error", "Image", "Mean pixel error", {name: curves[name] for name in ("Variance 5", "Variance 20")}
    )
    lines = {"Stitched": (VARIANCES, rates), "Original": (VARIANCES, [original] * len(VARIANCES))}
    study.plot("yale-recognition", "Variance", "Right, %", lines)


Sighting = tuple[Image, Warp]
Placer = Callable[[Face, Mask], Warp]


def sightings(path: Path) -> list[Sighting]:
    """Every other frame in which the cascade finds a face, with the surest one's place."""
    detector = load_detector(CLASSIC)
    with read_file(path) as recording:
        frames = [frame.luma.copy() for frame in recording][::2]
    return [(frame, found[0].warp) for frame in frames if (found := detector.detect(frame))]


def by_template(patch: Face, visible: Mask) -> Warp:
    """Equations 1 to 3, with the mean face as the template."""
    return align(patch, visible, load_prior().mean, OVAL, levels=(2, 1), stiffness=0.3).warp


def by_locator(patch: Face, visible: Mask) -> Warp:
    blanked, locator = np.where(visible, patch, np.float32(patch[visible].mean() / 2)), load_locator()
    return locator.read(blanked, locator.read(blanked, IDENTITY).warp).warp


def _placed(picture: Face, visible: Mask, warp: Warp) -> Look:
    seen = cv2.warpAffine(visible.astype(np.float32), warp, WHOLE.shape, flags=BACKWARD) > 0.99
    return Look(crop(picture, warp), seen)


def _whole(frame: Image, warp: Warp, place: Placer) -> Face:
    return crop(frame, compose(warp, place(crop(frame, warp), WHOLE)))


def stitch_run(run: list[Sighting], place: Placer, rng: Generator) -> tuple[Look, list[Look]]:
    """The canvas from one random patch of each frame, and those patches by themselves."""
    canvas, patches = Canvas(OVAL, stiffness=0.1, min_agreement=0.4), []
    for frame, warp in run:
        rough = compose(warp, similarity(1, complex(*rng.normal(0, VARIANCES[0] ** 0.5, 2))))
        visible = window(WHOLE.shape, rng.random(2))
        patch = spread(crop(frame, rough), visible)  # nothing outside the patch survives this
        patches.append(_placed(patch, visible, place(patch, visible)))
        canvas.add(patches[-1].face, patches[-1].visible)
    canvas.refine(2)
    centred = _placed(canvas.render()[0], canvas.visible, canvas.drift())
    return _placed(centred.face, centred.visible, place(centred.face, centred.visible)), patches


def split(folder: Path) -> tuple[list[Sighting], list[list[Sighting]]]:
    """One person's two training frames, and runs of frames from other clips or from later in their only one."""
    first, *others = [sightings(path) for path in sorted(folder.iterdir())]
    if not others:
        first, others = first[: len(first) // 5], [first[3 * len(first) // 10 :]]
    runs = [clip[at : at + PATCHES_A_LOOK] for clip in others for at in range(len(clip) - PATCHES_A_LOOK + 1)]
    return [first[0], first[len(first) // 2]], [
        runs[at] for at in np.linspace(0, len(runs) - 1, LOOKS_A_PERSON, dtype=int)
    ]


def by_plain_pixels(gallery: dict[str, list[Face]], look: Look) -> str:
    """SRC as in the paper. Unlike the `classic` profile, it also sees each recording's lighting."""
    people = [person for person, faces in gallery.items() for _ in faces]
    atoms = np.array([shrink(face, 28).ravel() for faces in gallery.values() for face in faces])
    probe, visible = shrink(look.face, 28).ravel(), shrink(look.visible, 28).ravel() > 0.99
    labels = np.array([people.index(person) for person in people])
    return people[represent(atoms, labels, probe, visible=visible, tolerance=0.05).best]


def video(study: Study) -> None:
    people, rows = {folder.name: split(folder) for folder in sorted((study.data / "clips").iterdir())}, []
    for name, place in (("Template", by_template), ("Locator", by_locator)):
        gallery, stitched, singles, whole, rng = {}, [], [], [], np.random.default_rng(0)
        for person, (training, runs) in people.items():
            gallery[person] = [_whole(*sighting, place) for sighting in training]
            whole += [(person, Look(_whole(*run[len(run) // 2], place), WHOLE)) for run in runs]
            for look, patches in (stitch_run(run, place, rng) for run in runs):
                stitched.append((person, look))
                singles += [(person, patch) for patch in patches]
        recogniser = enrolled(gallery)
        verdicts = [
            [recogniser.match(look).person == person for person, look in one] for one in (stitched, singles, whole)
        ]
        verdicts.append([by_plain_pixels(gallery, look) == person for person, look in stitched])
        rows.append([name, *(f"{sum(right)} of {len(right)}, {np.mean(right):.0%}" for right in verdicts)])
    head = ["Placed by", "Stitched", "Single patches", "Whole frames", "Stitched, plain pixels"]
    study.table("video", f"Video: {len(people)} people", head, rows)
    pictures = [
        [*faces, *(look.face * look.visible for who, look in stitched if who == name)]
        for name, faces in gallery.items()
    ]
    study.sheet("video", ["Enrolled"] * 2 + ["Stitched"] * LOOKS_A_PERSON, pictures)
