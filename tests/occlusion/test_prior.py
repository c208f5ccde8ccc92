import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from faceocc_stream.cli import main
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import OVAL, crop
from faceocc_stream.models import load_detector
from faceocc_stream.occlusion.fill import fill
from faceocc_stream.occlusion.prior import SHIPPED, load_prior
from faceocc_stream.occlusion.train import MAX_FACES, thinned
from faceocc_stream.settings.options import Recognition


def train(*arguments):
    return CliRunner().invoke(main, ["train-prior", *map(str, arguments)], catch_exceptions=False)


def test_a_sites_own_prior_recovers_its_people_better(orl, models, tmp_path):
    for person in range(1, 9):
        (folder := tmp_path / "site" / str(person)).mkdir(parents=True)
        for number, photo in enumerate(orl[person][1:]):
            cv2.imwrite(str(folder / f"{number}.png"), photo)
    (tmp_path / "site" / "notes.txt").write_text("no face")
    (tmp_path / "site" / ".DS_Store").write_text("clutter")
    result = train(tmp_path / "site", "--out", tmp_path / "own")
    assert result.exit_code == 0
    assert "notes.txt: not a photo" in result.stderr
    assert "DS_Store" not in result.output

    detector, visible = load_detector(Recognition(models=models)), np.ones_like(OVAL)
    visible[40:65, 25:87] = False
    faces = [crop(orl[person][0], find_faces(orl[person][0], detector)[0].warp).astype(float) for person in range(1, 9)]
    own, shipped = (
        sum(np.square(fill(face, visible, prior) - face).sum() for face in faces)
        for prior in (load_prior(tmp_path / "own"), load_prior())
    )
    assert own < 0.9 * shipped


@pytest.mark.parametrize(
    ("folder", "out", "cause"),
    [
        (".", "prior.npz", "at least 20 faces, and there are 1"),
        ("absent", "prior.npz", "is not a folder"),
        (".", "absent/prior.npz", "there is no folder"),
        (".", "face.png", "is not a face prior"),
    ],
)
def test_training_refuses_with_the_cause(orl, models, tmp_path, folder, out, cause):
    cv2.imwrite(str(tmp_path / "face.png"), orl[1][0])
    result = train(tmp_path / folder, "--out", tmp_path / out)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["face.png"]


def test_a_large_folder_is_sampled_from_end_to_end():
    sample = thinned(range(10 * MAX_FACES))
    assert sample == list(range(0, 10 * MAX_FACES, 10))
    assert thinned([1, 2, 3]) == [1, 2, 3]


def test_the_shipped_prior_is_small():
    assert SHIPPED.stat().st_size < 10e6


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "format 2"),
        ({"mean": np.array([print], object)}, "not a face prior"),
        ({"noise": np.zeros((112, 112))}, "not a face prior"),
        ({"mean": np.full((112, 112), np.nan)}, "not a face prior"),
        ({"surrounds": np.ones((28, 28, 2, 12))}, "not a face prior"),
        ({"mean": np.zeros(70 << 20, np.uint8)}, "too large"),
    ],
)
def test_a_file_that_is_no_sound_prior_is_refused(tmp_path, changes, cause):
    with np.load(SHIPPED) as shipped:
        np.savez(tmp_path / "prior.npz", **{**shipped, **changes})
    with pytest.raises(FaceoccError, match=cause):
        load_prior(tmp_path / "prior.npz")


def test_a_cut_off_or_missing_prior_is_refused(tmp_path):
    with pytest.raises(FaceoccError, match="no such file"):
        load_prior(tmp_path / "prior.npz")
    (tmp_path / "prior.npz").write_bytes(SHIPPED.read_bytes()[:100_000])
    with pytest.raises(FaceoccError, match="damaged"):
        load_prior(tmp_path / "prior.npz")
