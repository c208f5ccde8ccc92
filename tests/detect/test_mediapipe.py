import json
import shlex
import site
import subprocess
import sys
import venv
from pathlib import Path
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.detect.mediapipe import NOTICE, RECIPE, SMALLEST_WINDOW, MediaPipe, windows
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.errors import FaceoccError
from faceocc_stream.faces import TEMPLATE, apply
from faceocc_stream.models import digest, load_detector
from faceocc_stream.settings.options import Recognition
from harness.needs import ROOT, need

BLAZEFACE = "mediapipe/modules/face_detection/face_detection_short_range.tflite"
BLAZEFACE_SHA256 = "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
DETECT = """
import json, sys, cv2
from faceocc_stream.models import load_detector
from faceocc_stream.settings.options import Recognition
detector = load_detector(Recognition(mediapipe_model=sys.argv[1]))
print(json.dumps([one.warp.tolist() for one in detector.detect(cv2.imread(sys.argv[2], 0))]))
"""


@given(st.integers(1, 2200), st.integers(1, 4000), st.floats(0, 1), st.floats(0, 1))
def test_some_small_window_holds_any_small_face_whole(height, width, down, across):
    tall, wide = min(height, 60), min(width, 60)
    top, left = int(down * (height - tall)), int(across * (width - wide))
    assert any(
        0 <= rows.start <= top <= rows.stop - tall and 0 <= columns.start <= left <= columns.stop - wide
        for rows, columns in windows(height, width)
        if rows.stop - rows.start <= SMALLEST_WINDOW
    )


def test_without_the_library_the_error_gives_the_recipe_that_the_docs_do(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "mediapipe", None)
    with pytest.raises(FaceoccError) as caught:
        MediaPipe(tmp_path / "model.tflite")
    for line in RECIPE:
        assert line in str(caught.value)
        assert line in (ROOT / "docs" / "mediapipe.md").read_text()


@pytest.mark.slow
def test_the_recipe_gives_a_detector_that_agrees_with_yunet(orl, models, tmp_path):
    # MediaPipe reports usage, so it only ever runs where there is no network.
    offline = [need("unshare", "install util-linux"), "--map-root-user", "--net"]
    venv.create(tmp_path / "venv", with_pip=True)
    python, packages = tmp_path / "venv/bin/python", next(tmp_path.glob("venv/lib/*/site-packages"))
    (packages / "project.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")
    for line in (*RECIPE, "pip download --no-deps --python-version 3.11 mediapipe==0.10.21"):
        subprocess.run([python, "-m", *shlex.split(line), "--quiet"], check=True, cwd=tmp_path)
    assert not list(packages.glob("opencv*"))
    model = Path(ZipFile(next(tmp_path.glob("mediapipe-*.whl"))).extract(BLAZEFACE, tmp_path))
    assert digest(model) == BLAZEFACE_SHA256

    scene = np.full((360, 640), 60, np.uint8)
    scene[40:264, 30:214], scene[230:314, 500:569] = (
        cv2.resize(orl[5][0], (184, 224)),
        cv2.resize(orl[21][0], (69, 84)),
    )
    cv2.imwrite(str(tmp_path / "scene.png"), scene)
    done = subprocess.run(
        [*offline, python, "-c", DETECT, model, tmp_path / "scene.png"], capture_output=True, text=True, check=True
    )
    assert NOTICE in done.stderr
    assert "Traceback" not in done.stderr
    found = [apply(np.array(warp), TEMPLATE) for warp in json.loads(done.stdout)]
    expected = find_faces(scene, load_detector(Recognition(models=models)))
    assert len(found) == len(expected) == 2
    for face in expected:
        assert min(np.abs(marks - apply(face.warp, TEMPLATE)).max() for marks in found) < 0.1 * face.width
