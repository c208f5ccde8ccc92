"""No command connects to anything but its cameras and its own daemon."""

import re
import subprocess
from contextlib import nullcontext

import psutil

from harness import namespaces
from harness.needs import need
from harness.servers import FACEOCC, Daemon, MediaServer


def test_no_command_reaches_out(tmp_path, models, cast, vigil, monkeypatch):
    strace = need("strace", "apt install strace")
    # Libraries that report usage hold back under CI, or once a file in the home folder says so.
    for variable in ("CI", "DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FACEOCC_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)

    def traced(name):
        calls = "trace=connect,sendto,sendmsg,sendmmsg"
        return [strace, "-f", "-qq", "--seccomp-bpf", "-s", "0", "-e", calls, "-o", tmp_path / f"{name}.trace"]

    def run(name, *arguments):
        subprocess.run([*traced(name), *FACEOCC, name, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)

    def reached(name):
        trace = (tmp_path / f"{name}.trace").read_text()
        return set(re.findall(r'sin6?_port=htons\((\d+)\).*?"([\w.:]+)"', trace))

    with namespaces.private_network() if namespaces.possible() else nullcontext(), MediaServer(tmp_path) as server:
        offline = {
            "enroll": [cast.people],
            "people": [],
            "scan": [cast.clip],
            "repair": [cast.people / "Ada/1.png", "repaired"],
            "backup": ["backup.db"],
            "forget": ["Bob"],
            "restore": ["backup.db"],
            "token": [],
            "keygen": ["desk"],
        }
        for name, arguments in offline.items():
            run(name, *arguments)
        daemon = Daemon(tmp_path, {"door": server.publish("door", vigil)}, prefix=traced("run"))
        with daemon:
            try:
                daemon.wait_for(type="identity.recognized")
                with subprocess.Popen(
                    [*traced("listen"), *FACEOCC, "listen", daemon.events, "--all"], stdout=subprocess.PIPE
                ) as listen:
                    assert listen.stdout.readline()
                    psutil.Process(listen.pid).children()[0].terminate()
            finally:
                daemon.family()[1].terminate()
                daemon.process.wait()
        run("check", "--config", daemon.config_path)
    camera, port = (str(server.port), "127.0.0.1"), int(daemon.events.rpartition(":")[2])
    assert {name: reached(name) for name in offline} == {name: set() for name in offline}
    assert reached("run") == reached("check") == {camera}
    assert reached("listen") == {(str(port), "127.0.0.1"), (str(port + 1), "127.0.0.1")}
