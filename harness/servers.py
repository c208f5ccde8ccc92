"""Real servers on loopback, for tests and benchmarks: mediamtx as the cameras, and the daemon itself."""

import base64
import hashlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import av
import httpx
import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from faceocc_stream.client import OLDEST, Client, Position
from faceocc_stream.demo import stage
from faceocc_stream.net.ports import free_port
from faceocc_stream.store import database, journal
from harness.needs import ROOT, need

FACEOCC = [sys.executable, "-m", "faceocc_stream"]
PATIENCE_S = 90
"""Only a failing test waits this long."""


def until(condition, patience_s=PATIENCE_S, pause_s=0.05):
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience_s} s in vain")
        time.sleep(pause_s)
    return result


def listening(port, host="127.0.0.1"):
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def faceocc(*arguments, **options):
    return subprocess.run([*FACEOCC, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options)


def ffmpeg(*arguments):
    return [need("ffmpeg", "apt install ffmpeg"), "-nostdin", "-loglevel", "error", *map(str, arguments)]


def make_clip(path, source="testsrc2=size=160x120:rate=10", seconds=2):
    """A tiny H.264 clip without faces, with a keyframe every half second."""
    codec = "-c:v", "libx264", "-preset", "ultrafast", "-g", 5, "-pix_fmt", "yuv420p", "-movflags", "+faststart"
    subprocess.run(ffmpeg("-y", "-f", "lavfi", "-i", source, "-t", seconds, *codec, path), check=True)
    return path


def damage(clip, path):
    """A copy of `clip` with the end of every frame overwritten, as a bad link leaves it."""
    with av.open(clip) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.update(bytes(packet)[: -packet.size // 3].ljust(packet.size, b"\x55"))
                packet.stream = stream
                target.mux(packet)
    return path


def make_vigil(path, photo):
    """Ten minutes in which one person stands and sways, so that their track stays open."""

    def frames():
        for turn in np.linspace(0, 2 * np.pi, 2 * stage.FPS, endpoint=False):
            frame = stage.backdrop()
            stage.draw(frame, photo, 240 + 25 * np.sin(turn), 125)
            yield frame

    stage.record(sway := path.with_stem("sway"), frames())
    subprocess.run(ffmpeg("-y", "-stream_loop", 299, "-i", sway, "-c", "copy", path), check=True)
    return path


def toml(table):
    """Settings as TOML, each table inline."""

    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f"{value(key)} = {value(inner)}" for key, inner in item.items()) + "}"
        return json.dumps(item, default=str, ensure_ascii=False)

    return "".join(f"{key} = {value(item)}\n" for key, item in table.items())


class Stoppable:
    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()


class MediaServer(Stoppable):
    """An RTSP server. With a `password`, reading takes it, and the user name `viewer`."""

    def __init__(self, folder, *, password=None, host="127.0.0.1"):
        self.host, self.port, self.password = host, free_port(), password
        self.process, self.publishers = None, {}
        self.log_path = Path(folder, f"mediamtx-{self.port}.log")
        self._config = self.log_path.with_suffix(".yml")
        reader = {"user": "viewer", "pass": _hashed(password)} if password else {"user": "any"}
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {**reader, "permissions": [{"action": "read"}]},
        ]
        off = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
        settings = {"rtspAddress": f"{host}:{self.port}", "rtspTransports": ["tcp"], "authInternalUsers": users}
        self._config.write_text(json.dumps({**off, **settings, "paths": {"all_others": {}}}))

    def start(self):
        program = need("mediamtx", "micromamba install -c conda-forge mediamtx")
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen([program, self._config], stdout=log, stderr=log, cwd=self._config.parent)
        until(lambda: listening(self.port, self.host))
        return self

    def url(self, path, password=None):
        password = password or self.password
        login = f"viewer:{quote(password, safe='')}@" if password else ""
        return f"rtsp://{login}{self.host}:{self.port}/{path}"

    def publish(self, path, clip, *, loop=True, start_s=0):
        """Play `clip` at its own speed, in place of whatever was at `path`. Returns the URL to read."""
        self.unpublish(path)
        command = ffmpeg("-re", "-stream_loop", -1 if loop else 0, "-ss", start_s, "-i", clip, "-c", "copy")
        target = "-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://{self.host}:{self.port}/{path}"
        self.publishers[path] = subprocess.Popen([*command, *target], stderr=subprocess.DEVNULL)
        return self.url(path)

    def unpublish(self, path):
        _end(self.publishers.pop(path, None))

    def log(self):
        return self.log_path.read_text()

    def close(self):
        for path in list(self.publishers):
            self.unpublish(path)
        _end(self.process)


def _hashed(password):
    """mediamtx takes only some characters in a plain password."""
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()


def _end(process):
    if process:
        process.kill()
        process.wait()


class Daemon(Stoppable):
    """`faceocc run` on free ports, with its configuration, log and (by default) data in `folder`."""

    def __init__(self, folder, cameras=None, *, data=None, flags=(), prefix=(), env=None, **settings):
        self.folder = Path(folder)
        self.data = Path(data or self.folder / "data")
        self.http_port = free_port()
        self.settings = {"data": self.data, "events": f"tcp://127.0.0.1:{free_port(2)}", **settings}
        self.settings.setdefault("http", f"127.0.0.1:{self.http_port}")
        self.events = self.settings["events"]
        self.config_path, self.log_path = self.folder / "faceocc.toml", self.folder / "faceocc.log"
        self.process = None
        self.heard = []
        """Every event so far, as `wait_for` has fetched them."""
        self._command = [*prefix, *FACEOCC, "run", "--config", self.config_path, *flags]
        self.environment = {**os.environ, **(env or {})}
        self._client, self._logged = None, 0
        self.configure(cameras or {})

    def configure(self, cameras, **settings):
        self.settings.update(settings, cameras=cameras)
        self.config_path.write_text(toml(self.settings))

    def start(self, *, wait=True):
        with self.log_path.open("a") as log:
            self._logged = len(self.log())
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, env=self.environment)
        if wait:
            until(lambda: self.ready() or self.process.poll() is not None)
            assert self.process.poll() is None, self.log()
        return self

    def ready(self):
        return "ready: " in self.log()[self._logged :]

    def log(self):
        return self.log_path.read_text()

    def get(self, path, **options):
        return httpx.get(f"http://127.0.0.1:{self.http_port}{path}", trust_env=False, timeout=30, **options)

    def docker_health(self):
        """The exit status of the Dockerfile's health check."""
        _, _, script = json.loads(re.search(r"CMD (.*/healthz.*)", (ROOT / "Dockerfile").read_text())[1])
        return subprocess.run([sys.executable, "-c", script.replace("9750", str(self.http_port))]).returncode

    def metric(self, name, /, **labels):
        """The sum of the samples of `faceocc_NAME` that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == f"faceocc_{name}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def fetch(self, timeout_s=0.05):
        """Add what has been published to `heard`, and return that."""
        self._client = self._client or Client(self.events, after=OLDEST)
        while event := self._client.receive(timeout_s):
            self.heard.append(event)
            timeout_s = 0
        return self.heard

    def wait_for(self, *, after=None, patience_s=PATIENCE_S, **fields):
        """The first event with these fields, later than the event `after`."""

        def found():
            heard = self.fetch()
            later = heard[heard.index(after) + 1 :] if after else heard
            return next((event for event in later if fields.items() <= vars(event).items()), None)

        try:
            return until(found, patience_s)
        except TimeoutError:
            raise TimeoutError(f"no event with {fields} in {self.heard[-12:]}\n{self.log()[-3000:]}") from None

    def latest(self):
        return self.fetch()[-1]

    def family(self):
        """The supervisor and every process under it."""
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *supervisor.children(recursive=True)]

    def worker(self, title):
        """The process whose title, such as "camera door" or "recogniser", starts so."""

        def titled(process):
            with suppress(psutil.Error):
                return " ".join(process.cmdline()).startswith(f"faceocc {title}")

        return until(lambda: next(filter(titled, self.family()), None))

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_S)

    def finish(self, number=signal.SIGTERM):
        """Stop the daemon, and check its exit and the whole story, whose end only the journal can still tell."""
        assert self.stop(number) == 0, self.log()
        position = Position(self.heard[-1].epoch, self.heard[-1].seq)
        with database.opened(self.data) as connection:
            while (page := journal.after(connection, position)).events:
                self.heard += page.events
                position = page.position
        assert self.heard[-1].state == "stopped"
        check_story(self.heard)

    def close(self):
        if self._client:
            self._client.close()
        _end(self.process)


def check_story(events):
    """Assert what every subscriber may rely on: no gap or repeat in `seq`, and each track's events in order."""
    last, tracks = {}, {}
    for event in events:
        assert hasattr(event, "seq"), event
        assert event.seq == last.get(event.epoch, 0) + 1, event
        last[event.epoch] = event.seq
        if hasattr(event, "track"):
            tracks.setdefault(event.track, []).append(event.type)
    for types in tracks.values():
        assert (types[0], types[-1]) == ("track.started", "track.ended"), types
        assert types.count("track.started") == types.count("track.ended") == 1, types
