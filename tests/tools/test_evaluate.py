import cv2
import pytest

from faceocc_stream.demo import stage
from harness.servers import faceocc


@pytest.fixture(scope="module")
def data(models, cast, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    assert faceocc("enroll", "--data", folder, cast.people).returncode == 0
    return folder


def test_each_kind_of_outcome_is_counted(data, orl, tmp_path):
    clips = {"Ada/named": [5], "Bob/missed": [30], "Bob/wrong": [5], "Strangers/two": [30, 12]}
    for name, people in clips.items():
        path = tmp_path / "clips" / f"{name}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        stage.record(path, stage.walk([orl[person][0] for person in people]))
    done = faceocc("evaluate", "--data", data, "clips", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [row] = (line.split() for line in done.stdout.splitlines() if "your setting" in line)
    assert row[:9] == ["0.005", "1", "1", "1", "0", "of", "2", "1", "2"]
    assert "False alarm: clips/Bob/missed.mp4" in done.stdout
    assert "wrong.mp4 was named Ada" in done.stdout
    assert "missed.mp4 (no match)" in done.stdout
    assert cv2.imread(str(tmp_path / "faceocc-evaluation.png")).std() > 0


def test_a_stranger_who_is_lost_and_found_again_counts_once(data, orl, tmp_path):
    def frames():
        for x in range(40, 440, 9):
            picture = stage.backdrop()
            stage.draw(picture, orl[30][0], x, 130)
            picture[:, 165:315] = 90
            yield picture

    (tmp_path / "strangers").mkdir()
    stage.record(tmp_path / "strangers" / "pillar.mp4", frames())
    done = faceocc("evaluate", "--data", data, ".", cwd=tmp_path)
    [row] = (line.split() for line in done.stdout.splitlines() if "your setting" in line)
    assert row[4:7] == ["0", "of", "1"]


@pytest.mark.parametrize(
    ("name", "cause"), [("Adda/a.mp4", "Adda is not enrolled"), ("a.mp4", "has no label"), ("Ada/a.mp4", "a.mp4: ")]
)
def test_a_bad_folder_gets_one_line(data, tmp_path, name, cause):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("no video")
    done = faceocc("evaluate", "--data", data, ".", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
