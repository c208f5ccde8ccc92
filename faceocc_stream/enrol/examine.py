"""From a photo or a video to the portraits that it offers. This is the costly half of enrolment, and stores nothing."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from faceocc_stream import models
from faceocc_stream.detect.detectors import Detector
from faceocc_stream.enrol.quality import Candidate, PoorPhoto, judge_face, judge_photo, signature
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Face, Floats, similarity
from faceocc_stream.identify.features import Encoder
from faceocc_stream.identify.look import Match
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.media.decode import NotVideo, Recording, read_file
from faceocc_stream.media.photos import NotAPhoto, read_photo
from faceocc_stream.parallel import Advance
from faceocc_stream.settings.options import Recognition
from faceocc_stream.store.gallery import Portrait

PHOTO_SIDE = 2000
"""Enough for the smallest face that is searched for to stay large enough."""
VIDEO_SECONDS = 120
VIDEO_SAMPLES = 40
VIDEO_PICKS = 5
SAME_PICTURE = 0.99
"""Two faces whose signatures agree this well add nothing to each other."""
SAME_PERSON = 1e-3
"""Two portraits that a stranger's would match with less than this chance are taken for one person."""


@dataclass(frozen=True)
class Offer:
    """A file that is said to show a person."""

    name: str
    path: Path
    known: frozenset[str] = frozenset()
    """The digests of the files that they are already enrolled from."""


@dataclass(frozen=True)
class Finding:
    """What one file offers. With neither portraits nor a refusal, it is already enrolled. With both, it takes force."""

    source: str
    portraits: tuple[Portrait, ...] = ()
    refusal: str = ""


class Examiner:
    """Loads its networks when it first needs them, so that it can be sent to another process before that."""

    def __init__(self, recognition: Recognition) -> None:
        self.recognition = recognition

    @cached_property
    def detector(self) -> Detector:
        return models.load_detector(self.recognition)

    @cached_property
    def encoder(self) -> Encoder:
        return models.load_encoder(self.recognition)

    def __call__(self, offer: Offer, advance: Advance) -> Finding:
        try:
            if not offer.path.is_file():
                return Finding(str(offer.path), refusal="not an ordinary file, or a broken link")
            with offer.path.open("rb") as file:
                return self.file(str(offer.path), file, offer.known)
        except OSError as error:
            return Finding(str(offer.path), refusal=str(error.strerror).lower())
        finally:
            advance(1)

    def file(self, source: str, file: BinaryIO, known: Collection[str] = ()) -> Finding:
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        if digest in known:
            return Finding(source)
        detector, _ = self.detector, self.encoder  # a missing model is no fault of the file
        try:
            try:
                file.seek(0)
                return Finding(
                    source, (self._portrait(judge_photo(read_photo(file, enough=PHOTO_SIDE), detector), digest),)
                )
            except NotAPhoto:
                file.seek(0)
                with read_file(file) as recording:
                    return Finding(source, self._from_video(recording, digest))
        except NotVideo:
            return Finding(source, refusal="neither a photo nor a video in a known format")
        except PoorPhoto as error:
            return Finding(source, (self._portrait(error.candidate, digest),), str(error))
        except FaceoccError as error:
            return Finding(source, refusal=str(error))

    def face(self, source: str, face: Face, width: float) -> Finding:
        """For a face that is already aligned, such as a track's canvas, from a face `width` pixels wide."""
        digest = hashlib.sha256(face.tobytes()).hexdigest()
        try:
            return Finding(source, (self._portrait(judge_face(face, similarity(1, 0), width), digest),))
        except PoorPhoto as error:
            return Finding(source, (self._portrait(error.candidate, digest),), str(error))

    def compare(self, portrait: Portrait, others: list[Floats]) -> Match:
        """How well a portrait matches the one person whose photos have the features `others`."""
        recogniser = Recogniser(self.encoder)
        recogniser.put("others", "", others)
        return recogniser.compare(portrait.features, portrait.clarity, portrait.turn)

    def _portrait(self, candidate: Candidate, digest: str) -> Portrait:
        return Portrait(candidate.crop, self.encoder.enrol(candidate.crop), digest, candidate.clarity, candidate.turn)

    def _from_video(self, recording: Recording, digest: str) -> tuple[Portrait, ...]:
        """A few good and varied frames, all of the person whom the video mostly shows."""
        candidates = sorted(self._sample(recording), key=lambda one: -one.merit)
        signatures = np.array([signature(one.crop) for one in candidates])
        likeness = signatures @ signatures.T
        good = sum(one.merit >= 0.7 * candidates[len(candidates) // 4].merit for one in candidates)
        picks = [0]
        while len(picks) < VIDEO_PICKS and (nearest := likeness[:good, picks].max(axis=1)).min() < SAME_PICTURE:
            picks.append(int(nearest.argmin()))
        portraits = [self._portrait(candidates[index], digest) for index in picks]

        stands_for = np.bincount(likeness[:good, picks].argmax(axis=1), minlength=len(picks))
        group = [int(stands_for.argmax())]
        for member in group:  # it grows on the way, until it holds everyone linked to the first
            others = (index for index in range(len(picks)) if index not in group)
            group += [
                i for i in others if self.compare(portraits[i], [portraits[member].features]).false_match < SAME_PERSON
            ]
        # Pixels cannot tell a second pose from a second person, so with them the rest is only left out.
        if stands_for[group].sum() < 0.7 * good and self.encoder.kind != "pixels":
            raise FaceoccError("the video seems to show more than one person: cut it down to one")
        return tuple(portraits[index] for index in sorted(group))

    def _sample(self, recording: Recording) -> list[Candidate]:
        step_s = max(0.1, min(recording.duration_s or 20, VIDEO_SECONDS) / VIDEO_SAMPLES)
        candidates, refusals, due_s = [], list[FaceoccError](), 0.0
        for frame in recording:
            if frame.pts < due_s or frame.corrupt:
                continue
            due_s = frame.pts + step_s
            try:
                candidates.append(judge_photo(frame.bgr(), self.detector))
            except FaceoccError as error:
                refusals.append(error)
            if len(candidates) + len(refusals) == VIDEO_SAMPLES:
                break
        if not candidates:
            kinds = Counter(
                str(refusal).partition(":")[0] for refusal in refusals or [FaceoccError("the frames are damaged")]
            )
            reason = f"no frame of the video will do: {kinds.most_common(1)[0][0]}"
            poor = [refusal.candidate for refusal in refusals if isinstance(refusal, PoorPhoto)]
            raise PoorPhoto(reason, max(poor, key=lambda one: one.merit)) if poor else FaceoccError(reason)
        return candidates
