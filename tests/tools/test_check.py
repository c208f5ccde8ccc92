import re
import socket

import cv2
import numpy as np
import pytest

from faceocc_stream.demo import stage
from faceocc_stream.net.ports import free_port
from harness.media import encode, framed, run
from harness.servers import MediaServer, faceocc, until


@pytest.fixture
def flags(tmp_path, models):
    ports = "--events", f"tcp://127.0.0.1:{free_port(2)}", "--http", f"127.0.0.1:{free_port()}"
    return "check", "--data", tmp_path / "data", "--seconds", 0.5, *ports


def test_it_measures_each_camera_and_says_what_to_change(tmp_path, orl, flags):
    near, far = framed(orl[5][0]), stage.backdrop()
    stage.draw(far, cv2.GaussianBlur(orl[5][0], (0, 0), 1.5), 160, 150, scale=0.26)
    clips = {
        "near": encode(tmp_path / "near.mp4", [near] * 3),
        "far": encode(tmp_path / "far.mp4", [far] * 3, crf="10"),
        "slow": encode(tmp_path / "slow.mkv", [near] * 3, times=[0, 0.25, 0.5]),
        "night": encode(tmp_path / "night.mp4", [np.zeros_like(near)] * 3),
    }
    result = run(*flags, *(f"--camera={name}={clip}" for name, clip in clips.items()))
    assert result.exit_code == 1
    for expected in (
        "ok    camera near: h264, 172x192, 15 frames a second",
        "nobody is named\n      Use the camera's main stream",
        "warn  camera slow: few frames",
        "fail  camera night: the picture is black",
        "warn  data: nobody is enrolled",
        "2 failures, 2 warnings.",
    ):
        assert expected in result.stdout
    assert 60 < int(re.search(r"ok    camera near: faces are about (\d+) pixels", result.stdout)[1]) < 92
    assert not (tmp_path / "data").exists()


def test_one_failure_does_not_hide_the_next(tmp_path, flags, monkeypatch):
    monkeypatch.setenv("FACEOCC_MODELS", str(tmp_path))
    with socket.create_server(("127.0.0.1", int(flags[-1].split(":")[1]))):
        result = run(*flags, f"--camera=door=rtsp://127.0.0.1:{free_port()}/a")
    failures = [line.split(":")[0] for line in result.stdout.splitlines() if line.startswith("fail")]
    assert failures == ["fail  models", "fail  ports", "fail  camera door"]
    assert "address already in use: stop what uses it" in result.stdout


def test_a_real_camera_and_a_wrong_password(tmp_path, orl, flags):
    clip = encode(tmp_path / "a.mp4", [framed(orl[5][0])] * 30)
    with MediaServer(tmp_path, password="s3cr/t#") as server:
        good = server.publish("door", clip)
        until(lambda: "is publishing" in server.log())
        result = faceocc(*flags, f"--camera=good={good}", f"--camera=bad={server.url('door', 'wr0ng')}")
    assert "ok    camera good: h264, 172x192, 15 frames a second" in result.stdout
    assert "refused the user name or password\n      Correct" in result.stdout
    assert not any(secret in result.stdout + result.stderr for secret in ("s3cr", "wr0ng"))
