from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.net.addresses import CameraUrl, Endpoints, HostPort


@pytest.mark.parametrize("password", ["plain", "p@ss/w#rd?", "a:b", "100%", "50%25/x", "a b+c", "pässwörd", "%ff"])
def test_a_password_typed_as_it_is_reaches_ffmpeg_encoded_once(password):
    url = CameraUrl.parse(f"rtsp://admin:{password}@camera.local:554/stream?x=1")
    parts = urlsplit(url.reveal())
    assert (parts.hostname, parts.port, parts.path, parts.query) == ("camera.local", 554, "/stream", "x=1")
    assert unquote(parts.password) == password


@given(st.text(min_size=1, max_size=8))
def test_an_encoded_password_is_not_encoded_again_and_never_shown(password):
    typed = f"rtsp://admin:{quote(password, safe='')}@camera/stream"
    url = CameraUrl.parse(typed)
    assert (url.password, url.reveal()) == (password, typed)
    assert (str(url), repr(url)) == ("rtsp://camera", "CameraUrl(scheme='rtsp', host='camera')")


@given(st.text(alphabet="rtsp:/@[]%#?. 1a", max_size=20), st.sampled_from(["", "rtsp://"]))
def test_any_text_parses_or_is_refused_without_being_quoted(text, scheme):
    try:
        CameraUrl.parse(f"{scheme}{text}hunter2").reveal()
    except ValueError as error:
        assert "hunter2" not in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("rtsp://10.0.0.2:554/live@1", "where the password ends"),
        ("rtsp://admin:x@10.0.0.2/live@1", "where the password ends"),
        ("admin:secret@10.0.0.2/live", "must start with"),
        ("rtsp:/admin:secret@10.0.0.2/live", "must start with"),
        ("ftp://10.0.0.2/live", "must be rtsp"),
        ("rtsp://admin:secret/live", "host or port"),
        (f"rtsp://admin:{'x' * 200}@camera", "over 127"),
    ],
)
def test_a_doubtful_url_is_refused(typed, cause):
    with pytest.raises(ValueError, match=cause):
        CameraUrl.parse(typed)


def test_a_password_in_the_query_counts_as_a_secret():
    url = CameraUrl.parse("http://camera/video.cgi?user=admin&pwd=hunter2")
    assert url.secrets() == {"hunter2"}
    assert str(url) == "http://camera"


def test_kinds():
    typed = "RTSPS://a/b", "https://a/b", "/dev/video0", "12:30.mp4", "file:///clips/a.mp4"
    assert [CameraUrl.parse(one).kind for one in typed] == ["rtsp", "http", "device", "file", "file"]


def test_only_loopback_is_local():
    local = "tcp://127.0.0.1:1", "tcp://localhost:1", "tcp://[::1]:1", "ipc:///run/events"
    beyond = "tcp://*:1", "tcp://0.0.0.0:1", "tcp://eth0:1", "tcp://[::]:1", "tcp://127.0.0.1.example.org:1"
    assert [one for one in (*local, *beyond) if Endpoints.parse(one).local] == list(local)
    assert Endpoints.parse("tcp://localhost:5556")[:2] == ("tcp://127.0.0.1:5556", "tcp://127.0.0.1:5557")
    assert str(HostPort.parse("[::1]:80")) == "[::1]:80"
    with pytest.raises(ValueError, match="tcp://HOST:PORT"):
        Endpoints.parse("tcp://127.0.0.1:65535")
