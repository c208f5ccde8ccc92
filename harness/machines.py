"""A real Ray cluster on one host: each machine has its own network namespace, processes, name and Ray folder.

Nothing here has a route out. The calling thread is on the head's network for as long as the cluster lasts.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from harness import namespaces
from harness.namespaces import ip
from harness.needs import ROOT, lacking, need
from harness.servers import running, until

HEAD = "10.87.0.1"
ADDRESS = f"{HEAD}:6379"
CAMERAS = "10.88.0.1"
"""On a second network, which stays up when a machine is cut off from the cluster."""
TETHERED = ["setpriv", "--pdeathsig=KILL"]
"""Leaves nothing running even if the tests are killed."""
RAY = [sys.executable, "-m", "ray.scripts.scripts"]


def require():
    if not importlib.util.find_spec("ray"):
        lacking("Ray is missing: pip install '.[cluster]'")
    if not namespaces.possible():
        pytest.skip("a cluster of network namespaces takes root on Linux")
    need("nsenter", "apt install util-linux")


class Machine:
    def __init__(self, cluster, name, number):
        self.name, self.disk = name, cluster.folder / name
        self._cluster, self._number = cluster, number
        self.disk.mkdir()
        # Killing `unshare` kills the first process of its PID namespace, and the kernel then kills all the others.
        setup = 'hostname "$0" && mount --bind "$1" "$2" && echo && exec sleep infinity'
        isolate = *TETHERED, "unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"
        self._holder = subprocess.Popen(
            [*isolate, "sh", "-c", setup, name, self.disk, cluster.ray_folder], stdout=subprocess.PIPE
        )
        with self._holder.stdout as set_up:
            assert set_up.readline()
        [self._first] = psutil.Process(self._holder.pid).children()
        self._enter = ["nsenter", "--all", f"--target={self._first.pid}", f"--wd={Path.cwd()}"]
        self.run("ip", "link", "set", "lo", "up")
        for network, prefix in (("ray", "10.87.0"), ("cam", "10.88.0")):
            ip(f"link add {network}{number} master {network} up type veth peer name {network} netns {self._first.pid}")
            self.run("ip", "address", "add", f"{prefix}.{number}/24", "dev", network)
            self.run("ip", "link", "set", network, "up")

    def run(self, *command):
        subprocess.run([*self._enter, *command], check=True)

    def join(self, cpus):
        options = f"--address={ADDRESS}", f"--num-cpus={cpus}", f"--labels=faceocc={self.name}"
        return self._cluster.ray_start(self._enter, f"10.87.0.{self._number}", self.disk, options)

    def actors(self):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [process] if " ".join(process.cmdline()).startswith("ray::Worker") else []
        return found

    def processes(self):
        return [process for process in psutil.process_iter() if _network_of(process) == _network_of(self._first)]

    def cut_off(self):
        ip(f"link set ray{self._number} down")

    def reconnect(self):
        ip(f"link set ray{self._number} up")

    def kill(self):
        self._holder.kill()
        self._holder.wait()
        until(lambda: not running(self._first))


def _network_of(process):
    with suppress(OSError):
        return Path(f"/proc/{process.pid}/ns/net").readlink()


class Cluster:
    def __init__(self, folder, stack, guarded):
        self.folder, self._stack = Path(folder), stack
        self.ray_folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray")))  # short, for sockets
        self.machines = {}
        settings = (line.partition("=") for line in (ROOT / "configs/ray/ray.env").read_text().splitlines())
        self.env = {
            key: value.replace("/etc/faceocc/ray", str(folder)) for key, _, value in settings if key[:4] == "RAY_"
        }
        """What Ray and the supervisor are started with: the shipped recipe."""
        if guarded:
            addresses = [f"10.87.0.{number}" for number in range(1, 5)]
            subprocess.run(
                ["sh", ROOT / "configs/ray/make-secrets.sh", folder, *addresses], check=True, capture_output=True
            )
        else:
            self.env |= {"RAY_AUTH_MODE": "disabled", "RAY_USE_TLS": "0"}

    def ray_start(self, enter, address, disk, options):
        """Start Ray, and return a function that waits until it is up."""
        log_path = disk.with_suffix(".log")
        common = f"--node-ip-address={address}", "--object-store-memory=100000000", "--disable-usage-stats", "--block"
        environment = {**os.environ, **self.env, "PYTHONUNBUFFERED": "1", "TMPDIR": str(self.ray_folder)}

        def launch():
            with log_path.open("w") as log:
                command = [*enter, *RAY, "start", *options, *common]
                process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
            self._stack.callback(process.wait)
            self._stack.callback(process.kill)
            return process

        def wait(process, tries=3):
            until(lambda: "Ray runtime started" in log_path.read_text() or process.poll() is not None, 200)
            if process.poll() is not None:  # a raylet gives its agent 15 s to start, which a loaded host can miss
                assert tries > 1, log_path.read_text()
                wait(launch(), tries - 1)

        return partial(wait, launch())

    def add(self, *names, cpus=1):
        waits = []
        for name in names:
            machine = self.machines[name] = Machine(self, name, 2 + len(self.machines))
            waits.append(machine.join(cpus))
            self._stack.callback(machine.kill)
        for wait in waits:
            wait()
        return [self.machines[name] for name in names]

    def home(self, daemon, camera):
        """The machine that a camera is on."""
        [name] = (name for name in self.machines if daemon.metric("camera_state", camera=camera, machine=name))
        return self.machines[name]

    def head_processes(self):
        """Ray's own, on the head."""
        return [process for process in psutil.process_iter() if self._on_head(process)]

    def _on_head(self, process):
        with suppress(psutil.Error):
            words = " ".join(process.cmdline())
            mine = _network_of(process) == Path("/proc/thread-self/ns/net").readlink()
            return mine and ("/ray/" in words or words.startswith("ray") or "ray.scripts" in words)

    def _end_head(self):
        for process in self.head_processes():
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def cluster(folder, *, guarded=True):
    """A head that runs no camera. `add` gives it workers."""
    with namespaces.private_network(), ExitStack() as stack:
        for network, address in (("ray", HEAD), ("cam", CAMERAS)):
            ip(f"link add {network} up type bridge")
            ip(f"address add {address}/24 dev {network}")
        made = Cluster(folder, stack, guarded)
        stack.callback(made._end_head)
        options = "--head", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={made.ray_folder}"
        made.ray_start(TETHERED, HEAD, made.folder / "head", options)()
        yield made
