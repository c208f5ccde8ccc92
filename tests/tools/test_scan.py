import shutil
from fractions import Fraction

import cv2
import numpy as np
import pytest

from faceocc_stream.demo import stage
from faceocc_stream.events import EVENTS
from faceocc_stream.media.decode import read_file
from faceocc_stream.store import database
from faceocc_stream.tools.render import COLOURS, draw_tracks
from faceocc_stream.tracking.views import TrackView
from harness.media import encode, events_of, framed, one_line_error, run
from harness.servers import check_story


@pytest.fixture(scope="module")
def data(models, cast, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    assert run("enroll", "--data", data, cast.people).exit_code == 0
    return data


@pytest.fixture(scope="module")
def ada(orl):
    """Frames in which Ada crosses the hall."""
    return list(stage.walk(orl[5][:1]))[:32]


def names(result):
    return [event["person"] for event in events_of(result) if event["type"] == "identity.recognized"]


def story(result):
    return [{**event, "time": 0, "epoch": 0, "track": 0} for event in events_of(result)]


def test_it_prints_events_alone_and_stores_nothing(data, cast):
    before = {path: path.read_bytes() for path in data.iterdir()}
    result = run("scan", "--data", data, cast.clip)
    assert (result.exit_code, result.stderr) == (0, "")
    events = [EVENTS.validate_json(line) for line in result.stdout.splitlines()]
    check_story(events)
    assert {event.camera for event in events} == {"door"}
    assert tuple(names(result)) == cast.names
    assert [event.outcome for event in events if event.type == "track.ended"] == ["recognized", "recognized", "unknown"]
    assert {path: path.read_bytes() for path in data.iterdir()} == before


def test_many_files_give_the_same_events_on_any_number_of_cores(tmp_path, data, ada):
    (tmp_path / "b").mkdir()
    first = encode(tmp_path / "gate.mp4", ada)
    (tmp_path / "notes.mp4").write_text("not video")
    files = first, tmp_path / "notes.mp4", shutil.copy(first, tmp_path / "b")
    alone, spread = (run("scan", "--data", data, "--jobs", jobs, *files) for jobs in (1, 2))
    assert story(alone) == story(spread)
    assert one_line_error(alone) == one_line_error(spread)
    assert "notes.mp4: not video" in alone.stderr
    named = [(event["camera"], event["pts"]) for event in events_of(alone) if event["type"] == "identity.recognized"]
    assert named == [(str(first), named[0][1]), (files[2], named[0][1])]


@pytest.mark.parametrize("form", ["turned", "squeezed", "ten bits", "resized"])
def test_awkward_video_names_the_same_person(tmp_path, data, ada, form):
    path = tmp_path / "a.mp4"
    if form == "turned":
        encode(path, [np.rot90(one) for one in ada], prepare=lambda stream: stream.set_display_rotation(-90))
    elif form == "squeezed":
        narrow = [cv2.resize(one, (240, 270), interpolation=cv2.INTER_AREA) for one in ada]
        encode(path, narrow, prepare=lambda stream: setattr(stream.codec_context, "sample_aspect_ratio", Fraction(2)))
    elif form == "ten bits":
        encode(path, ada, pixels="yuv420p10le")
    else:
        parts = [cv2.resize(one, (640, 360)) for one in ada[:4]], ada[4:]
        path = tmp_path / "a.h264"
        path.write_bytes(b"".join(encode(tmp_path / "part.h264", part).read_bytes() for part in parts))
    assert names(run("scan", "--data", data, path)) == ["Ada"]


def test_a_cut_off_file_is_scanned_as_far_as_it_goes(tmp_path, data, ada):
    path = encode(tmp_path / "a.mkv", ada + ada[-1:] * 20, g="1")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = run("scan", "--data", data, path)
    assert "a.mkv: cut off: read as far as" in one_line_error(result, 0)
    assert names(result) == ["Ada"]
    assert events_of(result)[-1]["type"] == "track.ended"


def test_an_empty_gallery_names_nobody_and_says_why(tmp_path, models, ada):
    result = run("scan", "--data", tmp_path / "none", encode(tmp_path / "a.mp4", ada))
    assert "nobody is enrolled" in one_line_error(result, 0)
    assert events_of(result)[-1]["outcome"] == "unknown"
    assert not (tmp_path / "none" / database.FILE_NAME).exists()


def test_a_configured_camera_of_the_same_name_lends_its_zones(tmp_path, data, ada):
    config = tmp_path / "faceocc.toml"
    config.write_text('[cameras.gate]\nurl = "gate.mp4"\nzones.ignore = [[[0, 0], [1, 0], [1, 1], [0, 1]]]\n')
    result = run("scan", "--data", data, "--config", config, encode(tmp_path / "gate.mp4", ada))
    assert (result.exit_code, result.stdout) == (0, "")


def test_render_draws_the_name_and_overwrites_no_recording(tmp_path, data, ada):
    clip, out = encode(tmp_path / "a.mp4", ada[:20]), tmp_path / "out.mp4"
    assert names(run("scan", "--data", data, clip, "--render", out)) == ["Ada"]
    with read_file(out) as recording:
        frames = list(recording)
    assert [frame.pts for frame in frames] == pytest.approx(np.arange(20) / 15, abs=1e-3)
    green = [(np.abs(frame.bgr() - np.array(COLOURS["recognized"])).max(axis=2) < 30).sum() for frame in frames[::19]]
    assert green[0] == 0 < 500 < green[1]

    whole = clip.read_bytes()
    assert "exists" in one_line_error(run("scan", "--data", data, out, "--render", clip))
    assert "overwrite" in one_line_error(run("scan", "--data", data, out, "--render", out))
    assert "no folder" in one_line_error(run("scan", "--data", data, clip, "--render", tmp_path / "x" / "out.mp4"))
    assert clip.read_bytes() == whole
    assert run("scan", "--data", data, encode(clip, ada[:2]), "--render", out).exit_code == 0


@pytest.mark.parametrize("box", [(20, 40, 60, 80), (-50, -50, 90, 90), (150, 100, 400, 400)])
def test_the_canvas_is_drawn_wherever_the_face_is(box):
    canvas, visible = np.full((112, 112), 77, np.uint8), np.ones((112, 112), bool)
    view = TrackView("t", box, "recognized", "Ελένη 李 " * 20, "", 1, 1, canvas, visible, canvas, visible, canvas)
    image = np.zeros((160, 200, 3), np.uint8)
    draw_tracks(image, [view])
    assert (image == 77).all(axis=2).sum() > 50 * 50


def test_a_missing_file_stops_it_at_once(tmp_path, data, cast):
    result = run("scan", "--data", data, cast.clip, tmp_path / "typo.mp4")
    assert "typo.mp4: no such file" in one_line_error(result)
    assert result.stdout == ""


def test_a_gap_in_a_recording_parts_two_passes(data, orl, tmp_path):
    still = stage.backdrop()
    stage.draw(still, orl[5][0], 240, 130)
    times = [hour * 3600 + step / 15 for hour in range(2) for step in range(15)]
    events = events_of(run("scan", "--data", data, encode(tmp_path / "motion.mkv", [still] * 30, times=times)))
    ends = [(event["outcome"], int(event["pts"])) for event in events if event["type"] == "track.ended"]
    assert ends == [("recognized", 0), ("recognized", 3600)]


@pytest.mark.parametrize("starts", [(1000, 0), (95442, 95444.133)], ids=["reset", "overflow"])
def test_a_transport_streams_clock_may_be_reset_or_overflow(data, ada, tmp_path, starts):
    parts = (encode(tmp_path / "part.ts", ada, times=[start + step / 15 for step in range(32)]) for start in starts)
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert 3 < events_of(run("scan", "--data", data, tmp_path / "both.ts"))[-1]["pts"] < 4.5


def test_faces_past_the_limit_are_owned_up_to(data, orl, tmp_path):
    wall = np.vstack([framed(*(orl[8 * row + one][0] for one in range(1, 9)), margin=20) for row in range(5)])
    times = [5 * (step // 4) + step % 4 / 5 for step in range(24)]
    result = run("scan", "--data", data, encode(tmp_path / "wall.mkv", [wall] * 24, times=times))
    assert "over 32 faces were in view" in one_line_error(result, 0)
