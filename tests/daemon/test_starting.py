"""What the daemon refuses to start with, and what it takes to listen beyond this machine."""

import shutil
import socket
import ssl
import subprocess

import httpx
import pytest
import zmq

from faceocc_stream.client import OLDEST, Client
from faceocc_stream.errors import FaceoccError
from faceocc_stream.net import keys
from faceocc_stream.net.ports import free_port
from harness.needs import need
from harness.servers import PATIENCE_S, Daemon, faceocc


def refusal(daemon):
    with pytest.raises(AssertionError), daemon:
        pass
    assert daemon.process.returncode == 1
    [line] = daemon.log().splitlines()
    return line


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cameras": {"door": "gone.mp4"}}, "camera door: no such file"),
        ({"cameras": {"door": "faceocc.toml"}}, "is not video"),
        ({"coldown_s": 1}, "did you mean cooldown_s?"),
        ({"events": "tcp://*:5556"}, "faceocc keygen"),
        ({"flags": ["--camera", "rtsp://door/live?a=b"]}, "NAME=URL"),
        ({"cameras": {"door": "/dev/video63"}, "recognition": {"embedder": "faceocc.toml"}}, "not an ONNX network"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line(tmp_path, models, settings, cause):
    daemon = Daemon(tmp_path, **settings)
    with pytest.raises(AssertionError), daemon:
        pass
    assert daemon.process.returncode == 1
    *logged, line = daemon.log().splitlines()
    assert cause in line
    assert not logged or ("recognition" in settings and "Traceback" not in daemon.log())


def test_a_port_or_a_data_folder_in_use_gets_one_line(tmp_path, models):
    with Daemon(tmp_path) as first:
        others = {
            f"{first.settings['http']}: address already in use": {"http": first.settings["http"]},
            f"{first.events}: address already in use": {"events": first.events},
            "another `faceocc run` is using": {"data": first.data},
        }
        for number, (cause, settings) in enumerate(others.items()):
            (tmp_path / str(number)).mkdir()
            assert cause in refusal(Daemon(tmp_path / str(number), **settings))
        assert first.get("/healthz").status_code == 200


def test_curve_tls_a_metrics_address_and_systemd(tmp_path, models, pattern):
    faceocc("keygen", "--out", tmp_path, "daemon", "desk", "intruder", check=True)
    assert (tmp_path / "daemon.key_secret").stat().st_mode & 0o077 == 0
    with pytest.raises(FaceoccError, match="exists"):
        keys.make_keys(tmp_path, "desk")
    (tmp_path / "allowed").mkdir()
    shutil.copy(tmp_path / "desk.key", tmp_path / "allowed")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=a"
    command = [need("openssl", "apt install openssl"), *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    metrics = f"127.0.0.1:{free_port()}"
    daemon = Daemon(
        tmp_path,
        {"door": pattern},
        curve={"secret_key": "daemon.key_secret", "subscribers": "allowed"},
        tls={"certificate": "cert.pem", "key": "key.pem"},
        metrics=metrics,
        env={"NOTIFY_SOCKET": "notify"},
        prefix=["env", "-C", tmp_path],
    )

    def client(name):
        secret_key = tmp_path / f"{name}.key_secret"
        return Client(daemon.events, after=OLDEST, server_key=tmp_path / "daemon.key", secret_key=secret_key)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)  # a socket's path is short
        systemd.bind("notify")
        systemd.settimeout(PATIENCE_S)
        with daemon, client("desk") as desk, client("intruder") as intruder, zmq.Context() as context:
            with context.socket(zmq.SUB) as plain:
                plain.connect(daemon.events)
                plain.subscribe(b"")
                assert intruder.receive(0.2) is None
                assert [desk.receive(PATIENCE_S).state for _ in range(2)] == ["watching", "ended"]
                assert (intruder.receive(0.5), plain.poll(0)) == (None, 0)

            trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")
            with httpx.Client(verify=trust, trust_env=False, timeout=30) as web:
                assert web.get(f"https://{daemon.settings['http']}/").status_code == 200
                assert [web.get(f"http://{metrics}{path}").status_code for path in ("/metrics", "/")] == [200, 404]
            assert daemon.stop() == 0
        assert set(iter(lambda: systemd.recv(100), b"STOPPING=1")) == {b"READY=1", b"WATCHDOG=1"}
