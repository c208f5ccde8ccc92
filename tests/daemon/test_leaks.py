"""Who hears events, and what is printed of a camera's address."""

import json
import os
import pwd
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import zmq

from faceocc_stream.net import peers
from faceocc_stream.net.ports import free_port
from harness.media import run
from harness.mishaps import heard_by
from harness.servers import PATIENCE_S, Daemon, faceocc, until

pytestmark = pytest.mark.usefixtures("models")
MEMBER, OUTSIDER = pwd.getpwnam("daemon"), pwd.getpwnam("nobody")
MISTYPED = [
    "rtsp//admin:hunter2@host/s",
    "host:80/video.cgi?user=admin&pwd=hunter2",
    "host/user=admin_password=hunter2_channel=1.sdp",
    "rtsp:/admin:hunter2@host/s",
    "rtsp://host&pwd=hunter2",
    "file:///admin/hunter2/stream.mp4",
]
FORGER = """
import os, sys, time, zmq
os.setgroups([]), os.setgid(65534), os.setuid(65534)
socket = zmq.Context().socket(zmq.XSUB)
socket.connect(sys.argv[1])
socket.send(b"\\1")
end = time.monotonic() + 6
while time.monotonic() < end and not socket.poll(1):
    socket.send(b"junk"), socket.send(b"\\1")
print(socket.poll(2500))
"""


@pytest.mark.parametrize("endpoint", ["tcp://127.0.0.1:{}", "tcp://[::1]:{}", "ipc://@faceocc-test-{}"])
def test_only_the_daemons_user_root_and_its_group_hear_events(tmp_path, endpoint):
    if "::" in endpoint and not Path("/proc/net/if_inet6").exists():
        pytest.skip("this machine has no IPv6")
    events = endpoint.format(free_port(2))
    with Daemon(tmp_path, events=events, events_group=peers.group_name(MEMBER.pw_gid)) as daemon:
        assert heard_by(MEMBER.pw_uid, events, PATIENCE_S) == heard_by(0, events, PATIENCE_S) == "heartbeat/"
        assert heard_by(OUTSIDER.pw_uid, events, 4.5) == ""
        assert daemon.log().count("usermod -aG daemon nobody") == 1


def test_by_default_another_account_hears_nothing_even_with_forged_messages(tmp_path):
    with Daemon(tmp_path) as daemon, zmq.Context() as context:
        assert heard_by(MEMBER.pw_uid, daemon.events, 2.5) == ""
        done = threading.Event()

        def come_and_go():
            while not done.wait(0.001):
                with context.socket(zmq.SUB) as own:
                    own.connect(daemon.events)
                    for topic in (b"", b"h", b"he", b"hea"):
                        own.subscribe(topic)
                        own.poll(5)

        (thread := threading.Thread(target=come_and_go)).start()
        try:
            forged = subprocess.check_output([sys.executable, "-c", FORGER, daemon.events], text=True)
        finally:
            done.set()
            thread.join()
        assert forged.strip() == "0"
        assert heard_by(0, daemon.events, PATIENCE_S) == "heartbeat/"


def test_a_subscriber_gets_only_its_topics_and_can_cancel_them(tmp_path):
    with Daemon(tmp_path) as daemon, zmq.Context() as context, context.socket(zmq.XSUB) as unfiltered:
        unfiltered.connect(daemon.events)
        unfiltered.send(b"\1heartbeat/")
        assert unfiltered.poll(1000 * PATIENCE_S)
        unfiltered.recv_multipart()
        unfiltered.send(b"\0heartbeat/")
        unfiltered.send(b"\1identity")
        assert not unfiltered.poll(4500)


def test_a_peer_that_has_closed_is_nobody_and_one_of_either_family_is_found():
    with socket.create_server(("127.0.0.1", 0)) as server:
        for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::ffff:127.0.0.1")):
            with socket.socket(family) as client:
                client.connect((host, server.getsockname()[1]))
                accepted = server.accept()[0]
                assert peers.user_of(accepted) == os.geteuid()
            with accepted:
                assert peers.user_of(accepted) is None


@pytest.mark.parametrize("source", MISTYPED)
def test_a_mistyped_url_is_never_printed(tmp_path, source):
    for arguments in (["check", "--camera", f"door={source}"], ["check", "--camera", source], ["check", source]):
        if source in arguments and source.startswith("file"):
            continue  # alone, it is only a path
        result = run(*arguments, "--data", tmp_path, "--http", f"127.0.0.1:{free_port()}")
        assert result.exit_code
        assert "hunter2" not in result.output


def test_a_camera_may_have_a_name_that_looks_like_a_login(tmp_path):
    assert "camera underpass: " in run("check", "--data", tmp_path, "--camera", "underpass=/dev/video63").output


def test_a_mistyped_url_stays_out_of_the_log_and_the_status(tmp_path):
    with Daemon(tmp_path) as daemon:
        token = {"Authorization": f"Bearer {(daemon.data / 'admin.token').read_text().strip()}"}
        for number, source in enumerate(MISTYPED, 1):
            daemon.configure({"door": source})
            until(lambda number=number: daemon.log().count("is refused") == number)
            status = json.dumps(daemon.get("/api/status", headers=token).json())
            assert "refused" in status
            assert "hunter2" not in status + daemon.log()
    done = faceocc("run", "--data", tmp_path, "--camera", f"door={MISTYPED[0]}")
    assert (done.returncode, "hunter2" in done.stderr, "no such file" in done.stderr) == (1, False, True)
