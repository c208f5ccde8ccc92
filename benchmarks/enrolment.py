"""What enrolment's limits refuse, what the refused photos would have been worth, and what a large gallery costs."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np

from faceocc_stream.detect.stills import find_faces
from faceocc_stream.enrol.enrolment import CLEAR_MATCH
from faceocc_stream.enrol.examine import Examiner
from faceocc_stream.enrol.quality import judge_photo
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Image, crop, grey, unit
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.media.photos import read_photo
from faceocc_stream.settings.config import load_config
from faceocc_stream.store import database
from faceocc_stream.store.backup import back_up, open_backup, restore
from faceocc_stream.store.gallery import Gallery, Portrait

LFW_FACE_WIDTH = 96


def _narrowed(width: int, photo: Image) -> Image:
    return cv2.resize(photo, None, fx=width / LFW_FACE_WIDTH, fy=width / LFW_FACE_WIDTH, interpolation=cv2.INTER_AREA)


SPOILS: dict[str, Callable[[Image], Image]] = {
    "as it is": lambda photo: photo,
    **{f"{width} pixels wide": partial(_narrowed, width) for width in (32, 15)},
    **{f"blurred, sigma {sigma}": partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=sigma) for sigma in (2, 4, 6)},
    "shaken by 17 pixels": lambda photo: cv2.blur(photo, (17, 1)),
    "lower half covered": lambda photo: cv2.rectangle(photo.copy(), (75, 130), (175, 200), [200], cv2.FILLED),
    "one side covered": lambda photo: cv2.rectangle(photo.copy(), (125, 60), (175, 200), [90], cv2.FILLED),
}


def limits(examiner: Examiner, folder: Path, people: int) -> None:
    by_person = defaultdict(list)
    for path in sorted(folder.glob("*.jpg")):
        by_person[path.stem.partition("_")[0]].append(path)
    pairs = [[grey(read_photo(path)) for path in paths[:2]] for paths in by_person.values() if paths[1:]][:people]

    def features(photo: Image) -> list[Image]:
        """Of the face nearest the middle, with no limit applied."""
        faces = find_faces(photo, examiner.detector)
        faces.sort(key=lambda face: np.hypot(*(np.add(face.box[:2], face.width / 2) - len(photo) / 2)))
        return [examiner.encoder.enrol(crop(photo, face.warp)) for face in faces[:1]]

    probes = [features(second)[0] for _, second in pairs]
    print(f"{len(pairs)} people: first photo refused, and second photo named if the first is enrolled regardless")
    for label, spoil in SPOILS.items():
        recogniser, refused = Recogniser(examiner.encoder), 0
        for index, (first, _) in enumerate(pairs):
            recogniser.put(str(index), "", features(spoil(first)))
            try:
                judge_photo(spoil(first), examiner.detector)
            except FaceoccError:
                refused += 1
        matches = [recogniser.compare(probe) for probe in probes]
        right = [match.false_match for index, match in enumerate(matches) if match.person_id == str(index)]
        named = sum(chance < examiner.recognition.false_match_rate for chance in right)
        print(f"  {label:22} {refused / len(pairs):4.0%} {named / len(pairs):4.0%}")
        if label == "as it is":
            caught = sum(chance < CLEAR_MATCH for chance in right) / len(pairs)
    print(f"  A second photo under another name is refused for {caught:.0%}")


@contextmanager
def timed(label: str) -> Iterator[None]:
    began_s = time.process_time()
    yield
    print(f"  {label:28} {1000 * (time.process_time() - began_s):7.1f} ms of CPU")


def scale(examiner: Examiner, folder: Path, people: int) -> None:
    """One real crop for everyone, with generated features."""
    face = judge_photo(read_photo(min(folder.glob("*.jpg"))), examiner.detector).crop
    encoder, rng = examiner.encoder, np.random.default_rng(0)
    shape = encoder.enrol(face).shape

    def enrol(name: str) -> None:
        photos = [Portrait(face, unit(rng.standard_normal(shape, np.float32)), f"{name} {n}") for n in range(2)]
        gallery.add(name, photos, encoder.name)

    with tempfile.TemporaryDirectory() as scratch, database.opened(Path(scratch)) as connection:
        gallery, recogniser = Gallery(connection), Recogniser(encoder)
        connection.execute("PRAGMA synchronous = OFF")
        for number in range(people):
            enrol(f"person {number}")
        connection.execute("PRAGMA synchronous = FULL")
        print(f"{people:,} people, two photos each: {Path(scratch, database.FILE_NAME).stat().st_size / 1e6:.0f} MB")
        with timed("load into a recogniser"):
            revision = gallery.sync(recogniser, encoder)
        with timed("store one more and catch up"):
            enrol("newcomer")
            revision = gallery.sync(recogniser, encoder, revision)
        with timed("back up"):
            back_up(connection, Path(scratch, "backup"))
        with timed("forget one and catch up"):
            gallery.forget(gallery.find("person 7").person_id)
            gallery.sync(recogniser, encoder, revision)
        with timed("restore"), open_backup(Path(scratch, "backup")) as backup:
            restore(connection, backup)


@click.command(help=__doc__)
@click.argument("part", type=click.Choice(["limits", "scale"]))
@click.argument("lfw", type=click.Path(exists=True, path_type=Path), default="../shared/data/lfw/tuning")
def main(part: str, lfw: Path) -> None:
    examiner = Examiner(load_config().recognition)
    if part == "limits":
        limits(examiner, lfw, 100)
    else:
        for people in (100, 10_000):
            scale(examiner, lfw, people)


if __name__ == "__main__":
    main()
