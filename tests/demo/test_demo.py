import os

import cv2
import pytest

from harness.servers import faceocc


@pytest.mark.parametrize("with_models", [True, False])
def test_the_demo_names_its_people_and_leaves_only_a_picture(request, tmp_path, with_models):
    folder = request.getfixturevalue("models") if with_models else tmp_path
    own_settings = {
        "FACEOCC_MODELS": str(folder),
        "FACEOCC_CONFIG": "missing.toml",
        "FACEOCC_DATA": str(tmp_path / "d"),
    }
    done = faceocc("demo", cwd=tmp_path, env={**os.environ, **own_settings})
    assert done.returncode == 0, done.stderr
    assert ("classic profile" in done.stdout) != with_models
    verdicts = [line.split(maxsplit=3)[3].split(" (")[0] for line in done.stdout.splitlines() if " identity." in line]
    assert verdicts == ["Subject 5", "Subject 11", "Subject 9", *["nobody enrolled"] * with_models]
    ends = [line.split(maxsplit=3)[3] for line in done.stdout.splitlines() if " track.ended" in line]
    assert ends == ["Subject 5", "Subject 11", "Subject 9", "unknown" if with_models else "not_seen_well"]
    assert [path.name for path in tmp_path.iterdir()] == ["faceocc-demo.png"]
    assert cv2.imread(str(tmp_path / "faceocc-demo.png")).shape[0] > 4 * 168
