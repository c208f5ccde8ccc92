"""The download of the models, from a stand-in for the hub on loopback."""

import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from faceocc_stream.models import SFACE, YUNET
from faceocc_stream.net.ports import free_port
from harness.servers import faceocc

PATHS = {f"/{file.repository}/resolve/{file.revision}/{file.name}": file for file in (YUNET, SFACE)}


class Hub(BaseHTTPRequestHandler):
    """Serves each file at its pinned revision only."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        file = PATHS.get(self.path)
        content = self.server.spoil((self.server.models / file.name).read_bytes()) if file else b""
        self.send_response(self.server.status if file else 404)
        if file:
            self.send_header("X-Repo-Commit", file.revision)
            self.send_header("ETag", f'"{file.sha256}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(models):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.models, server.asked, server.status, server.spoil = models, [], 200, bytes
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def check(folder, port):
    """The line about the models."""
    kept = {key: value for key, value in os.environ.items() if not re.search(r"(?i)^HF_|^FACEOCC_|proxy", key)}
    env = {**kept, "HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(folder / "hub")}
    return faceocc("check", "--data", folder, env=env).stdout.splitlines()[1]


def test_the_files_are_fetched_once_and_again_if_the_cache_is_damaged(tmp_path, hub):
    assert check(tmp_path, hub.server_port).startswith("ok")
    hub.asked.clear()
    assert (check(tmp_path, hub.server_port)[:2], hub.asked) == ("ok", [])
    next(tmp_path.glob(f"hub/**/{YUNET.name}")).write_bytes(b"rot")
    assert check(tmp_path, hub.server_port).startswith("ok")
    assert all(YUNET.name in path for path in hub.asked)


def test_each_failure_names_its_cause(tmp_path, hub):
    assert "Connection refused" in check(tmp_path, free_port())
    hub.status = 403
    assert "it answers 403 Forbidden" in check(tmp_path, hub.server_port)
    hub.status, hub.spoil = 200, lambda content: content[::-1]
    assert "wrong SHA-256" in check(tmp_path, hub.server_port)
    hub.spoil = bytes
    assert check(tmp_path, hub.server_port).startswith("ok")
