import shutil
import subprocess
import unicodedata
from contextlib import closing

import cv2
import numpy as np
import PIL.Image
import pillow_heif
import psutil
import pytest

from faceocc_stream.demo import stage
from faceocc_stream.enrol.quality import judge_photo, signature
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import grey
from faceocc_stream.models import load_detector
from faceocc_stream.settings.options import Recognition
from faceocc_stream.store import database
from faceocc_stream.store.gallery import Gallery
from harness.media import encode, framed, likeness, one_line_error, photo_counts, run, save
from harness.servers import FACEOCC, running, until

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture(scope="module")
def detector(models):
    return load_detector(Recognition(models=models))


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def crops_of(data, name):
    with database.opened(data) as connection:
        return Gallery(connection).crops(name)


def covered(photo):
    return cv2.rectangle(photo.copy(), (4, 62), (88, 112), [225], cv2.FILLED)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda ada, bob: stage.backdrop(), "no face"),
        (lambda ada, bob: framed(ada, bob), "several faces of similar size"),
        (lambda ada, bob: np.hstack([bob, ada, bob]), "several faces of similar size"),
        (lambda ada, bob: framed(cv2.resize(ada, (25, 30), interpolation=cv2.INTER_AREA)), r"too small: \d+ pixels"),
        (lambda ada, bob: cv2.GaussianBlur(framed(ada), (0, 0), 4.5), "too blurred"),
        (lambda ada, bob: cv2.blur(framed(ada), (13, 1)), "too blurred"),
        (lambda ada, bob: framed(covered(ada)), "covered"),
    ],
    ids=["empty", "two", "three", "small", "blurred", "shaken", "covered"],
)
def test_poor_photos_are_refused_with_the_reason(orl, detector, spoil, reason):
    with pytest.raises(FaceoccError, match=reason):
        judge_photo(spoil(orl[5][0], orl[21][0]), detector)


@pytest.mark.parametrize(
    "vary",
    [
        lambda ada, bob: cv2.resize(ada, None, fx=20, fy=20, interpolation=cv2.INTER_CUBIC),
        lambda ada, bob: framed(cv2.resize(ada, (46, 56), interpolation=cv2.INTER_AREA)),
        lambda ada, bob: cv2.GaussianBlur(framed(ada), (0, 0), 1.5),
        lambda ada, bob: framed(ada) // 4,
        lambda ada, bob: framed(bob, ada, bob, margin=20)[:, 35:-35],
        lambda ada, bob: framed(ada, cv2.copyMakeBorder(bob[::2, ::2], 28, 28, 0, 0, cv2.BORDER_CONSTANT, value=[70])),
    ],
    ids=["fills the frame", "small", "soft", "dim", "bystanders at the edge", "someone behind"],
)
def test_ordinary_photos_give_the_same_face(orl, detector, vary):
    clean = judge_photo(framed(orl[5][0]), detector).crop
    assert signature(judge_photo(vary(orl[5][0], orl[21][0]), detector).crop) @ signature(clean) > 0.9


def test_everyone_in_a_public_set_is_fit_to_enrol(orl, detector):
    assert all(judge_photo(photos[0], detector).merit > 0 for photos in orl.values())


def test_a_folder_as_people_keep_it(tmp_path, orl, data):
    people, name = tmp_path / "people", "Zoë O'Hara"
    composed, decomposed = people / name, people / unicodedata.normalize("NFD", name)
    save(composed / "1.PNG", orl[5][0])
    save(decomposed / "holiday" / "2.JPG", orl[5][4])
    save(people / "李明" / "wall.jpg", stage.backdrop())
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    tinted = PIL.Image.fromarray((orl[21][0][..., None] * (1.0, 0.8, 0.6)).astype(np.uint8))
    pillow_heif.register_heif_opener()
    tinted.rotate(90, expand=True).save(people / "李明" / "IMG_1.HEIC", exif=exif.tobytes())
    for clutter in (".DS_Store", "李明/Thumbs.db", "李明/._IMG_1.HEIC", "李明/IMG_1.AAE", "__MACOSX/x", "李明/cv.txt"):
        (people / clutter).parent.mkdir(exist_ok=True)
        (people / clutter).write_bytes(b"\0\0\0\1Bud1")
    (composed / "loop").symlink_to(composed)

    result = run("enroll", "--data", data, people)

    assert result.exit_code == 0
    assert result.stderr.splitlines() == [
        f"Refused {people}/李明/cv.txt: neither a photo nor a video in a known format",
        f"Refused {people}/李明/wall.jpg: no face found",
    ]
    assert photo_counts(data) == {name: 2, "李明": 1}
    blue, _, red = crops_of(data, "李明")[0].mean(axis=(0, 1))
    assert red > 1.4 * blue


def test_someone_left_without_a_photo_exits_3_and_the_rest_are_in(tmp_path, orl, data):
    stage.write_gallery(tmp_path / "people", {"Ada": [stage.backdrop()], "Bob": orl[21][:1], "Cy": []})
    result = run("enroll", "--data", data, tmp_path / "people")
    assert "Ada/1.png: no face found" in one_line_error(result, 3)
    assert "not enrolled: Ada, Cy" in result.stdout
    assert photo_counts(data) == {"Bob": 1}


def test_the_same_photo_again_changes_nothing(tmp_path, orl, data):
    photo, copy = (save(tmp_path / name, framed(orl[5][0])) for name in ("ada.png", "saved again.jpg"))
    run("enroll", "--data", data, "--name", "Ada", photo, photo)
    before = (data / database.FILE_NAME).read_bytes()
    result = run("enroll", "--data", data, "--name", "Ada", photo, copy)
    assert (result.exit_code, result.stdout) == (0, "Added 0 photos of 0 people. 2 files already enrolled.\n")
    assert (data / database.FILE_NAME).read_bytes() == before
    assert photo_counts(data) == {"Ada": 1}


def test_a_misfiled_photo_is_refused_as_its_owners_unless_forced(tmp_path, orl, data):
    stage.write_gallery(tmp_path / "people", {"Ada": [*orl[5][:2], orl[21][0]], "Bob": orl[21][1:4]})
    line = one_line_error(run("enroll", "--data", data, tmp_path / "people"), 0)
    assert "Ada/3.png: it shows Bob, who is already enrolled, rather than Ada" in line
    assert photo_counts(data) == {"Ada": 2, "Bob": 3}
    assert run("enroll", "--data", data, "--name", "Twin", tmp_path / "people/Ada/3.png").exit_code == 3
    assert run("enroll", "--data", data, "--name", "Twin", tmp_path / "people/Ada/3.png", "--force").exit_code == 0
    assert photo_counts(data)["Twin"] == 1


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_photo_that_has_lost_its_orientation_is_set_upright(orl, detector, quarters):
    for photo in (framed(orl[person][0]) for person in range(1, 21)):
        turned = judge_photo(np.rot90(photo, quarters), detector).crop
        assert signature(turned) @ signature(judge_photo(photo, detector).crop) > 0.99


def test_a_smeared_night_frame_is_refused_unless_forced(tmp_path, orl, data):
    smear, grain = cv2.blur(framed(orl[5][0]), (11, 3)), np.random.default_rng(0).normal(50, 4, (192, 172))
    worst, photo = (save(tmp_path / f"{gain}.png", (smear * gain + grain).astype(np.uint8)) for gain in (0.2, 0.4))
    assert "Refused" in one_line_error(run("enroll", "--data", data, "--name", "Ada", worst), 3)
    line = one_line_error(run("enroll", "--data", data, "--name", "Ada", photo), 3)
    assert "too blurred or grainy (--force enrols it anyway)" in line
    assert run("enroll", "--data", data, "--name", "Ada", photo, "--force").exit_code == 0
    assert photo_counts(data) == {"Ada": 1}


def test_a_strangers_photo_joins_no_name_unless_forced(tmp_path, orl, data):
    stage.write_gallery(tmp_path / "people", {"Ada": [orl[30][0], *orl[5][:3]]})
    assert "1.png: the face is plainly not" in one_line_error(run("enroll", "--data", data, tmp_path / "people"), 0)
    later = save(tmp_path / "later.png", orl[33][0])
    assert "plainly not" in one_line_error(run("enroll", "--data", data, "--name", "Ada", later), 0)
    assert photo_counts(data) == {"Ada": 3}
    run("enroll", "--data", data, "--name", "Ada", later, "--force")
    assert photo_counts(data) == {"Ada": 4}


@pytest.mark.parametrize("people", [(5, 30), range(1, 17)])
def test_different_peoples_photos_do_not_become_one_person(tmp_path, orl, data, people):
    stage.write_gallery(tmp_path / "people", {"Team": [orl[person][0] for person in people]})
    result = run("enroll", "--data", data, tmp_path / "people")
    assert (result.exit_code, result.stderr.count("show different people")) == (3, len(people))
    assert photo_counts(data) == {}


def test_a_video_gives_a_few_sharp_and_varied_frames(tmp_path, orl, data, detector):
    poses = [framed(photo) for photo in orl[5][:8]]
    pictures = [one for pose in poses for one in (pose, pose, cv2.GaussianBlur(pose, (0, 0), 2.5))]
    assert run("enroll", "--data", data, "--name", "Ada", encode(tmp_path / "a.mp4", pictures)).exit_code == 0
    crops = [grey(crop) for crop in crops_of(data, "Ada")]
    sharp = [judge_photo(pose, detector).crop for pose in poses]
    assert 3 <= len({np.argmax([likeness(crop, one) for one in sharp]) for crop in crops}) == len(crops) <= 5
    detail = [cv2.Laplacian(crop, cv2.CV_32F).std() for crop in (*crops, *sharp)]
    assert min(detail) > 0.5 * np.median(detail)


def test_a_video_of_two_people_or_of_nobody_is_refused(tmp_path, orl, data):
    two = [framed(photo) for photo in (*orl[5][:3], *orl[30][:3]) for _ in range(2)]
    for pictures, reason in ((two, "more than one person"), ([stage.backdrop()] * 3, "no face found")):
        clip = encode(tmp_path / "a.mp4", pictures)
        assert reason in one_line_error(run("enroll", "--data", data, "--name", "Ada", clip), 3)


def test_mistakes_stop_it_before_anything_is_stored(tmp_path, orl, data, monkeypatch):
    photo = save(tmp_path / "flat" / "ada.png", orl[5][0])
    for arguments, cause in (
        (("--name", "Ada", photo, tmp_path / "typo.png"), "typo.png: no such file"),
        ((photo,), "--name"),
        ((photo.parent,), "has no folder for any person"),
        (("--name", " ", photo), "cannot be empty"),
    ):
        assert cause in one_line_error(run("enroll", "--data", data, *arguments))
    monkeypatch.setenv("FACEOCC_MODELS", str(tmp_path))
    line = one_line_error(run("enroll", "--data", data, "--name", "Ada", photo))
    assert "FACEOCC_MODELS" in line
    assert "classic" not in line
    assert not data.exists()


def test_the_classic_profile_enrols_without_models(cast, data, monkeypatch, tmp_path):
    monkeypatch.setenv("FACEOCC_MODELS", str(tmp_path))
    monkeypatch.setenv("FACEOCC_RECOGNITION__PROFILE", "classic")
    assert run("enroll", "--data", data, cast.people).exit_code == 0
    assert tuple(photo_counts(data)) == cast.names


def test_a_kill_leaves_whole_people_and_no_worker_and_a_second_run_finishes(tmp_path, orl, data):
    people = {f"p{number:02}": orl[number][:2] for number in range(1, 11)}
    stage.write_gallery(tmp_path / "people", people)
    with closing(database.connect(data)) as connection:
        gallery = Gallery(connection)
        with subprocess.Popen([*FACEOCC, "enroll", "--jobs", "2", "--data", data, tmp_path / "people"]) as process:
            until(gallery.revision)
            workers = psutil.Process(process.pid).children()
            process.kill()
        assert len(workers) >= 2
        until(lambda: not any(map(running, workers)))
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        survivors = gallery.changes("none").lacking
        assert survivors == 2 * len(gallery.people()) == 2 * len(gallery.audit())

    assert run("enroll", "--data", data, "--jobs", "1", tmp_path / "people").exit_code == 0
    assert photo_counts(data) == dict.fromkeys(people, 2)
    for folder in sorted((tmp_path / "people").iterdir())[1:]:
        shutil.rmtree(folder)
    run("enroll", "--data", tmp_path / "alone", "--jobs", "1", tmp_path / "people")
    np.testing.assert_array_equal(crops_of(data, "p01"), crops_of(tmp_path / "alone", "p01"))
