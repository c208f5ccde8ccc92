import io
import socket
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.errors import FaceoccError
from faceocc_stream.media.decode import Clock, Decoder, read_file, video_stream
from harness.media import encode, framed, likeness, save


@pytest.fixture(scope="module")
def pictures(orl):
    """A face that moves to the right, in a picture that no mirror or turn leaves alike."""
    scene = framed(orl[5][0])[:160, :160]
    return [np.roll(scene, step, axis=1) for step in range(30)]


def read(path):
    with read_file(path) as recording:
        return list(recording), recording.warning


def assert_same(path, pictures):
    found, warning = read(path)
    assert warning is None
    assert [frame.pts for frame in found] == pytest.approx(np.arange(len(pictures)) / 15, abs=0.002)
    for frame, picture in zip(found, pictures, strict=True):
        assert frame.size == picture.shape[::-1]
        assert not frame.corrupt
        assert frame.luma.dtype == np.uint8
        assert likeness(frame.luma, picture) > 0.98
    assert likeness(found[-1].bgr()[..., 1], pictures[-1]) > 0.98


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "options"),
    [
        ("a.mp4", "libx264", "yuv420p", {"bf": "3"}),
        ("a.avi", "libx264", "yuv420p", {}),
        ("a.ts", "libx264", "yuv420p", {"bf": "2"}),
        ("a.h264", "libx264", "yuv420p", {"bf": "2"}),
        ("night.mkv", "libx264", "gray", {}),
        ("a.mov", "libx265", "yuv420p10le", {"preset": "ultrafast"}),
        ("a.hevc", "libx265", "yuv420p", {"preset": "ultrafast"}),
        ("a.webm", "libvpx-vp9", "yuv420p", {"deadline": "realtime", "cpu-used": "8"}),
        ("mjpeg.avi", "mjpeg", "yuvj422p", {}),
        ("packed.avi", "rawvideo", "yuyv422", {}),
        ("12:30 50%d #1?.MP4", "libx264", "yuv444p", {}),
    ],
)
def test_every_form_gives_the_same_frames(tmp_path, monkeypatch, pictures, name, codec, pixels, options):
    monkeypatch.chdir(tmp_path)
    path = encode(tmp_path / name, pictures[:12], codec, pixels=pixels, **options)
    assert_same(path.relative_to(tmp_path), pictures[:12])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_rotation_metadata_is_honoured(tmp_path, pictures, turns, mirrored):
    upright = [picture[:, :128] for picture in pictures[:3]]
    stored = [np.rot90(picture[:, ::-1] if mirrored else picture, -turns) for picture in upright]
    path = encode(tmp_path / "a.mp4", stored, prepare=lambda one: one.set_display_rotation(90 * turns, hflip=mirrored))
    assert_same(path, upright)


def test_pixels_are_made_square(tmp_path, pictures):
    squeezed = [cv2.resize(picture, (80, 160), interpolation=cv2.INTER_AREA) for picture in pictures[:3]]
    path = encode(
        tmp_path / "a.mp4", squeezed, prepare=lambda one: setattr(one.codec_context, "sample_aspect_ratio", Fraction(2))
    )
    assert_same(path, pictures[:3])


def test_interlacing_leaves_no_comb(tmp_path, pictures):
    woven = pictures[0].copy()
    woven[1::2] = pictures[12][1::2]
    path = encode(tmp_path / "a.mp4", [woven] * 3, **{"x264-params": "tff=1", "crf": "10"})
    assert likeness(woven, pictures[0]) < 0.9
    assert_same(path, [pictures[0]] * 3)


def test_a_variable_rate_keeps_its_times(tmp_path, pictures):
    times = [0, 0.04, 0.08, 0.5, 0.52, 3.0]
    found, _ = read(encode(tmp_path / "a.mkv", pictures[:6], times=times))
    assert [frame.pts for frame in found] == pytest.approx(times)


def test_joined_recordings_change_size_on_one_clock(tmp_path, pictures):
    small = encode(tmp_path / "a.ts", pictures[:5])
    large = encode(tmp_path / "b.ts", [cv2.resize(picture, (3840, 2160)) for picture in pictures[:2]])
    small.write_bytes(small.read_bytes() + large.read_bytes())
    found, _ = read(small)
    assert [frame.luma.shape for frame in found] == [(160, 160)] * 5 + [(2160, 3840)] * 2
    assert [frame.pts for frame in found] == pytest.approx(np.arange(7) / 15, abs=0.002)


def test_a_stream_that_starts_between_keyframes_waits_for_one(tmp_path, pictures):
    path = encode(tmp_path / "a.h264", pictures)
    with av.open(path) as container:
        packets = [bytes(packet) for packet in container.demux(video=0)]
    path.write_bytes(b"".join(packets[4:]))
    assert_same(path, pictures[10:])


def test_damage_counts_until_the_next_keyframe(tmp_path, pictures):
    path = encode(tmp_path / "a.h264", pictures)
    with av.open(path) as container:
        packets = [bytes(packet) for packet in container.demux(video=0)]
    packets[10] = packets[10][: len(packets[10]) // 2]
    path.write_bytes(b"".join(packets))
    found, warning = read(path)
    assert [frame.corrupt for frame in found] == [False] * 10 + [True] * 10 + [False] * 10
    assert warning.startswith("damaged")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264"])
def test_a_cut_off_recording_is_read_as_far_as_it_goes(tmp_path, pictures, name):
    path = encode(tmp_path / name, pictures, muxer={"movflags": "faststart"} if "mp4" in name else {}, g="1")
    path.write_bytes(path.read_bytes()[: int(0.52 * path.stat().st_size)])
    found, warning = read(path)
    assert 12 <= len(found) <= 17
    assert "cut off" in warning


def test_sound_that_outlasts_the_picture_is_not_a_cut(tmp_path, pictures):
    def add_sound(stream):
        sound = stream.container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), format="s16", layout="mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux(sound.encode(silence))

    assert_same(encode(tmp_path / "a.mkv", pictures[:6], prepare=add_sound), pictures[:6])


def test_what_is_not_video_is_refused_with_its_cause(tmp_path, pictures):
    (tmp_path / "notes.txt").write_text("FFmpeg would draw this text as video.\n" * 400)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "no index.mp4").write_bytes(encode(tmp_path / "a.mp4", pictures).read_bytes()[:3000])
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W8000 H8000 F25:1 Ip C420\nFRAME\n")
    save(tmp_path / "still.jpg", pictures[0])
    causes = {
        "missing.mp4": "no such file",
        "notes.txt": "no video",
        "empty.mp4": "not video",
        "no index.mp4": "cut off before its index",
        "still.jpg": "a still picture",
        "huge.y4m": "8000x8000 is over the limit",
    }
    for name, cause in causes.items():
        with pytest.raises(FaceoccError, match=cause):
            read(tmp_path / name)


def test_a_playlist_reaches_neither_the_network_nor_from_an_upload_the_disk(tmp_path, pictures):
    clip = encode(tmp_path / "a.ts", pictures)
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n".format
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / "a.m3u8").write_text(playlist(f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"))
        with pytest.raises(FaceoccError):
            read(tmp_path / "a.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    upload = io.BytesIO(playlist(clip).encode())
    upload.name = "a.m3u8"
    with pytest.raises(FaceoccError):
        read(upload)


def test_luma_is_the_decoders_own_memory_and_outlives_the_container(tmp_path, pictures):
    with av.open(encode(tmp_path / "a.mp4", pictures)) as container:
        stream = video_stream(container)
        lumas = [frame.luma for frame in Decoder(stream, container.demux(stream))]
    assert not lumas[0].flags.owndata
    assert not lumas[0].flags.writeable
    assert min(map(likeness, lumas, pictures)) > 0.98


@given(st.lists(st.none() | st.floats(-1e5, 1e5), min_size=1, max_size=30))
def test_the_clock_starts_at_zero_and_rises_whatever_the_stamps(stamps):
    clock = Clock()
    times = [clock.tick(stamp, 0.04) for stamp in stamps]
    assert times[0] == 0
    assert all(earlier < later for earlier, later in pairwise(times))


def test_other_makers_samples(shared):
    expected = {
        "bear.h265": (30, 0.97, (320, 180)),
        "bt709_full_range.mp4": (30, 0.97, (1280, 720)),
        "h265_10bits.mp4": (30, 0.97, (200, 200)),
        "no-initial-keyframe.ts": (15, 0.47, (640, 352)),
        "resolution_change_500frames-vp9.ivf": (500, 19.96, (640, 360)),
        "sar_2x1.mp4": (150, 4.97, (1280, 360)),
        "test-25fps-interlaced.h264": (250, 9.96, (320, 240)),
        "var_fps_video.mp4": (300, 14.93, (128, 128)),
    }
    for name, (count, last_s, size) in expected.items():
        with read_file(shared / "data" / "formats" / name) as recording:
            found = [(frame.pts, frame.size, frame.luma.shape[::-1]) for frame in recording]
            assert (len(found), round(found[-1][0], 2), found[0][1], recording.warning) == (count, last_s, size, None)
        assert all(size == shape for _, size, shape in found)
