import cv2
import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner

from faceocc_stream.cli import main
from faceocc_stream.detect.detectors import Cascades
from faceocc_stream.faces import CENTRE, apply
from faceocc_stream.repair.photo import place_face

pytestmark = pytest.mark.usefixtures("models")


def portrait(orl, *, scale=1.0, roll=0, colour=False):
    """A bare photo, the same with a disc over one eye, and the disc."""
    bare = cv2.copyMakeBorder(orl[5][0], 30, 50, 70, 25, cv2.BORDER_CONSTANT, value=45)
    disc = cv2.circle(np.zeros_like(bare), (102, 86), 16, 255, -1)
    turn, size = cv2.getRotationMatrix2D((116, 90), roll, 1) * scale, (int(187 * scale), int(192 * scale))
    bare, disc = (cv2.warpAffine(one, turn, size, borderMode=cv2.BORDER_REPLICATE) for one in (bare, disc))
    bare = (bare[..., None] * [0.65, 0.8, 1.1]).clip(0, 255).astype(np.uint8) if colour else bare
    photo = bare.copy()
    photo[disc > 127] = (230, 120, 20) if colour else 5
    return bare, photo, disc > 127


def repair(*arguments):
    return CliRunner().invoke(main, ["repair", *map(str, arguments)], catch_exceptions=False)


def read(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize("options", [{}, {"colour": True, "roll": 15}, {"scale": 9}, {"scale": 0.7, "colour": True}])
def test_repair_works_in_the_photos_own_coordinates(orl, tmp_path, options):
    bare, photo, disc = portrait(orl, **options)
    cv2.imwrite(str(tmp_path / "in.png"), photo)
    out = tmp_path / "new" / "répa ré"
    assert repair(tmp_path / "in.png", out).exit_code == 0
    mask, recovered = read(out / "mask.png"), read(out / "recovered.png")
    assert set(np.unique(mask)) == {0, 255}
    assert (disc & (mask > 0)).sum() / (disc | (mask > 0)).sum() > 0.85
    np.testing.assert_array_equal(recovered[mask == 0], photo[mask == 0])
    assert np.square(recovered - bare.astype(float)).sum() < 0.1 * np.square(photo - bare.astype(float)).sum()
    assert read(out / "steps.png").shape == (248, 896, 3)


def test_a_sideways_phone_photo_gives_the_same_files(orl, tmp_path):
    photo, exif = PIL.Image.fromarray(portrait(orl)[1]), PIL.Image.Exif()
    exif[0x0112] = 6
    photo.save(tmp_path / "a.png")
    photo.convert("RGBA").rotate(90, expand=True).save(tmp_path / "b.PNG", exif=exif)
    for name in ("a.png", "b.PNG"):
        assert repair(tmp_path / name, tmp_path / name[0]).exit_code == 0
    for name in ("mask.png", "recovered.png"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_a_face_that_the_detector_misses_is_still_placed(orl):
    photo = portrait(orl)[0]
    truth = Cascades().detect(photo)[0].warp
    photo[:, np.arange(photo.shape[1]) % 30 < 12] = 70
    assert not Cascades().detect(photo)
    assert np.linalg.norm(apply(place_face(photo, Cascades()), CENTRE) - apply(truth, CENTRE)) < 8


@pytest.mark.parametrize(
    ("image", "out", "cause"),
    [
        ("absent.png", "out", "absent.png: no such file"),
        ("notes.png", "out", "notes.png: not a photo"),
        ("wall.png", "out", "wall.png: no face found"),
        ("dot.png", "out", "dot.png: no face found"),
        ("recovered.png", "notes.png", "must be a folder"),
        ("recovered.png", ".", "would be overwritten"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(orl, tmp_path, image, out, cause):
    (tmp_path / "notes.png").write_text("not a picture")
    wall = np.random.default_rng(0).integers(100, 140, (200, 300), np.uint8)
    for name, picture in {"wall": wall, "dot": wall[:1, :1], "recovered": portrait(orl)[1]}.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), picture)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = repair(tmp_path / image, tmp_path / out)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
