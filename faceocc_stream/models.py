"""Finds the model files, checks them, and builds a profile's detector and encoder."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from faceocc_stream.detect.detectors import Cascades, Detector, YuNet
from faceocc_stream.detect.locator import load_locator
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import Face, Image, crop
from faceocc_stream.identify.calibration import load_calibration
from faceocc_stream.identify.features import VERSION, CustomEncoder, Embedder, Encoder, PixelEncoder, SFaceEncoder
from faceocc_stream.identify.vetting import Measurement, calibrate, measure
from faceocc_stream.media import orl
from faceocc_stream.net.addresses import without_logins
from faceocc_stream.settings.options import Recognition


class ModelsUnavailable(FaceoccError):
    """The `neural` profile's files are neither at hand nor to be had from the hub."""


@dataclass(frozen=True)
class ModelFile:
    repository: str
    revision: str
    name: str
    sha256: str


YUNET = ModelFile(
    "opencv/face_detection_yunet",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = ModelFile(
    "opencv/face_recognition_sface",
    "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
WAY_OUT = f"put {YUNET.name} and {SFACE.name} in a folder and name it in FACEOCC_MODELS"


def locate(file: ModelFile, folder: Path | None) -> Path:
    """The checked file, from `folder` if there is one, and otherwise from the hub's cache or the hub."""
    if not folder:
        return _from_hub(file)
    path = folder / file.name
    if not path.is_file():
        raise ModelsUnavailable(f"{path} is missing: {WAY_OUT}")
    if digest(path) != file.sha256:
        raise FaceoccError(f"{path} is damaged or another version (its SHA-256 should be {file.sha256}): replace it")
    return path


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _from_hub(file: ModelFile) -> Path:
    """A sound file in the cache is used without a word to the hub, and a damaged one is fetched again."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the library is imported
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(file.repository, file.name, revision=file.revision)
    if isinstance(cached, str) and digest(Path(cached)) == file.sha256:
        return Path(cached)
    try:
        fetched = hf_hub_download(
            file.repository, file.name, revision=file.revision, force_download=isinstance(cached, str), token=False
        )
    except Exception as error:  # the library raises its own errors, its HTTP client's and the system's
        cause = _cause(error)
        raise ModelsUnavailable(f"cannot download {file.name} from huggingface.co ({cause}): {WAY_OUT}") from None
    if digest(path := Path(fetched)) != file.sha256:
        raise ModelsUnavailable(f"{file.name} arrived from huggingface.co with the wrong SHA-256: {WAY_OUT}")
    return path


def _cause(error: BaseException) -> str:
    """The hub's answer, or else the first error of the chain. The library wraps most in one that says nothing."""
    while getattr(error, "response", None) is None and error.__cause__:
        error = error.__cause__
    if (response := getattr(error, "response", None)) is not None:
        return f"it answers {response.status_code} {response.reason_phrase}"
    return without_logins(str(error).partition("\n")[0]) or type(error).__name__


def require(recognition: Recognition) -> None:
    """Fetch and check every file that `recognition` needs, and measure a custom embedder if it is new."""
    for path in (recognition.embedder, recognition.mediapipe_model):
        if path and not path.is_file():
            raise FaceoccError(f"the model file {path} is missing")
    if recognition.profile == "neural":
        for file, substitute in ((YUNET, recognition.mediapipe_model), (SFACE, recognition.embedder)):
            if not substitute:
                locate(file, recognition.models)
        if recognition.embedder:
            _custom_encoder(recognition.embedder)


def load_detector(recognition: Recognition) -> Detector:
    if recognition.mediapipe_model:
        from faceocc_stream.detect.mediapipe import MediaPipe

        return MediaPipe(recognition.mediapipe_model)
    return YuNet(locate(YUNET, recognition.models)) if recognition.profile == "neural" else Cascades()


def load_encoder(recognition: Recognition) -> Encoder:
    if recognition.profile == "classic":
        return PixelEncoder()
    if recognition.embedder:
        return _custom_encoder(recognition.embedder)
    return SFaceEncoder(locate(SFACE, recognition.models), SFACE.sha256)


def _custom_encoder(path: Path) -> Encoder:
    """The network is measured on the ORL faces when it is first used, and the result is kept in the user's cache."""
    embed, sha256 = Embedder(path), digest(path)
    kept = user_cache_path("faceocc") / f"embedder-{VERSION}-{sha256}.json"
    try:
        measured = msgspec.json.decode(kept.read_bytes(), type=Measurement)
    except (OSError, msgspec.DecodeError):
        try:
            measured = measure(embed, _orl_faces())
        except FaceoccError as error:
            raise FaceoccError(f"cannot use {path} as the embedder: {error}") from None
        with suppress(OSError):  # then it is measured at every start
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(msgspec.json.encode(measured))
    return CustomEncoder(embed, sha256, measured.black, measured.white, calibrate(measured, load_calibration("sface")))


def _orl_faces() -> list[list[Face]]:
    def aligned(photo: Image) -> Face:
        locator = load_locator()
        return crop(photo, locator.read(photo, locator.read(photo, orl.FACE).warp).warp)

    return [[aligned(photo) for photo in orl.photos(person)[:3]] for person in range(1, orl.PEOPLE + 1)]
