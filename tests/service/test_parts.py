"""The daemon's small parts, which need no process."""

import json
import logging
from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.addresses import CameraUrl
from faceocc_stream.errors import FaceoccError
from faceocc_stream.identify.look import Look
from faceocc_stream.service import logs, messages
from faceocc_stream.service.backoff import Backoff
from faceocc_stream.service.link import Watch
from faceocc_stream.service.reloading import SettingsSource
from faceocc_stream.service.sight import Sight, judge_picture
from faceocc_stream.service.usage import Usage
from faceocc_stream.views import Stats


def test_a_look_crosses_as_raw_buffers():
    face = np.random.default_rng(0).random((112, 224), np.float32)[:, ::2]
    body = messages.encode(messages.Question(1, 2.0, Look(face, face > 0.5)))
    look = messages.QUESTIONS.decode(body).look
    assert face.tobytes() in body
    assert (look.face.dtype, look.visible.dtype, look.memory.shape) == (np.float32, bool, (0,))
    assert np.array_equal(look.face, face)


@given(st.lists(st.text(), max_size=5), st.integers(1, 40))
def test_reports_survive_being_cut_anywhere(texts, size):
    status = messages.CameraStatus(1, {}, 0.5, False, (4, 3), [Stats(1, {"detect": 0.1}, Counter(too_small=2))])
    reports = [messages.Pulse(Usage(0.1, 2), False, status), *(messages.Failed(text, "") for text in texts)]
    stream, unframer = b"".join(map(messages.framed, reports)), messages.Unframer()
    bodies = [body for start in range(0, len(stream), size) for body in unframer.feed(stream[start : start + size])]
    assert list(map(messages.REPORTS.decode, bodies)) == reports


def test_backoff_grows_to_its_limit_and_starts_over_after_a_steady_spell():
    backoff = Backoff(first_s=1, longest_s=4, steady_s=10)
    for lasted_s, most_s in ((0, 1), (0, 2), (9, 4), (0, 4), (10, 1)):
        assert 0.75 * most_s <= backoff.wait_s(lasted_s) <= most_s


@pytest.mark.parametrize(("level", "verdict"), [(18, "dark"), (120, "covered"), (235, "covered")])
def test_a_blank_picture_is_blank_despite_noise_and_a_clock(level, verdict):
    luma = np.random.default_rng(0).normal(level, 6, (1080, 1920)).clip(0, 255).astype(np.uint8)
    cv2.putText(luma, "2027-01-02 08:15:04", (20, 50), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 255 - level, 3)
    assert judge_picture(luma) == verdict


def test_a_dim_face_is_still_a_picture(orl):
    assert judge_picture(16 + orl[1][0] // 8) == "watching"


@pytest.mark.parametrize(
    ("cpu_share", "hung"), [(0, True), (0.02, False), (1, True)], ids=["blocked", "starved", "spinning"]
)
def test_a_starved_thread_is_not_taken_for_a_hung_one(cpu_share, hung):
    watch = Watch(15)
    verdicts = [watch.tick(100 + cpu_share * second) for second in range(60)]
    assert (any(verdicts[:15]), verdicts[17], verdicts[-1]) == (False, hung, hung)


def test_a_fault_must_last_and_so_must_its_end():
    sight, states = Sight(), ""
    for second in "..dd.dd....ddddd.d..d":
        sight.second("dark" if second == "d" else "watching")
        states += sight.state[0]
    assert states == "swwwwwwwwwwwwwwddddww"


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_spelling_of_a_password_gets_through_the_log(log_format):
    url = CameraUrl.parse("rtsp://door/live").with_login("admin", "zq \"7/\\@'ü#zq")
    logs.hide(url.secrets())
    error = OSError(f"{url.reveal()} {url.password!r} rtsp://a:never-told-zq@yard")
    record = logging.LogRecord("av", logging.ERROR, "", 0, "%s", (url.password,), (OSError, error, None))
    lines = logs.Formatter(log_format, journald=True).format(record).splitlines()
    assert all(line.startswith("<3>") and "zq" not in line for line in lines)
    assert "@door/live" in (json.loads(lines[0][3:])["message"] if log_format == "json" else lines[1])


def test_a_file_is_reloaded_only_once_it_has_stopped_changing(tmp_path):
    path = tmp_path / "faceocc.toml"
    path.write_text('cameras.a = {url = "rtsp://u@a", password_file = "pass"}')
    source = SettingsSource(path, {})
    source.load()
    assert not source.changed()
    (tmp_path / "pass").write_text("new")
    assert [source.changed(), source.changed()] == [False, True]
    source.load()
    for text in ("", "cooldown_s = 1"):
        path.write_text(text)
        assert not source.changed()
    assert source.changed()
    assert (source.load().cooldown_s, source.changed()) == (1, False)
    path.write_text("")
    with pytest.raises(FaceoccError, match="is empty"):
        source.load()
