import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest

from faceocc_stream.media import source
from faceocc_stream.media.source import CameraFault, Feed, Traffic, open_camera
from faceocc_stream.net.addresses import CameraUrl
from faceocc_stream.net.ports import free_port
from harness.servers import make_clip, until

PASSWORD = "zq/@#zq"


def play(url, traffic=None):
    url = CameraUrl.parse(str(url))
    with open_camera(url) as container:
        yield from Feed(container, url, traffic or Traffic())


def play_out(url):
    played = []
    with pytest.raises(CameraFault) as end:
        played.extend(play(url))
    return played, end.value


@pytest.fixture
def web_camera(orl, pattern):
    """MJPEG at five frames a second on /live, and a recording on /clip.mp4, both behind a password."""
    jpeg = cv2.imencode(".jpg", orl[1][0])[1].tobytes()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != "Basic dTp6cS9AI3px":
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="a"\r\n\r\n')
            elif self.path == "/live":
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=b\r\n\r\n")
                for _ in range(8):
                    self.wfile.write(
                        b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                    )
                    time.sleep(0.2)
            else:
                body = pattern.read_bytes() if self.path == "/clip.mp4" else b"<html>Welcome</html>"
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://u:{PASSWORD}@127.0.0.1:{server.server_port}"
        server.shutdown()


def test_mjpeg_is_timed_by_its_arrival_and_goes_by_no_proxy(web_camera, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.delenv("no_proxy", raising=False)
    played, end = play_out(f"{web_camera}/live")
    assert (len(played), end.state) == (8, "dropped")
    assert played[-1][0].pts == pytest.approx(played[-1][1] - played[0][1], abs=0.05)


@pytest.mark.parametrize("over_http", [False, True])
def test_a_recording_plays_no_faster_than_its_own_speed(web_camera, pattern, over_http):
    began = time.time()
    played, end = play_out(f"{web_camera}/clip.mp4" if over_http else pattern)
    assert (len(played), end.state) == (20, "ended")
    assert all(arrived - began > frame.pts - 0.01 for frame, arrived in played)


def test_a_fault_names_its_cause_and_carries_no_trace_of_the_password(web_camera):
    for url, state in ((web_camera.replace("u:", "v:"), "refused"), (f"{web_camera}/index.html", "not_video")):
        _, fault = play_out(url)
        assert (fault.state, fault.__context__, "zq" in repr(fault)) == (state, None, False)


def test_a_reader_that_falls_behind_skips_to_a_keyframe(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_BACKLOG_S", 0.3)
    traffic = Traffic()
    frames = play(make_clip(tmp_path / "long.mp4", seconds=60), traffic)
    next(frames)
    until(lambda: traffic.packets > 8)
    frame, _ = next(frames)
    frames.close()
    assert traffic.skipped >= 4
    assert traffic.backlog_s > 0.3
    assert (frame.pts % 0.5, frame.corrupt) == (0, False)
