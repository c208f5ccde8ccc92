"""One daemon that watches one RTSP camera, as its subscribers and its monitoring see it."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
from itertools import islice
from urllib.parse import quote

import httpx
import jsonschema
import pytest
import zmq

from faceocc_stream.client import OLDEST, Client, Position
from faceocc_stream.errors import FaceoccError
from faceocc_stream.events import json_schema
from faceocc_stream.net.ports import free_port
from faceocc_stream.net.tokens import read_token
from harness.needs import ROOT, need
from harness.servers import FACEOCC, PATIENCE_S, Daemon, MediaServer, listening, until

PASSWORD = "zq/9#p@ss?%zq"
CAMERA = 'Tür "1"/a'


@pytest.fixture(scope="module")
def site(cast, enrolled, tmp_path_factory):
    """The daemon, once a plain subscriber has heard both of the cast named. `.frames` is what it received."""
    folder = tmp_path_factory.mktemp("site")
    data = shutil.copytree(enrolled, folder / "data")
    with MediaServer(folder, password=PASSWORD) as server, zmq.Context() as context, context.socket(zmq.SUB) as plain:
        typed = f"{CAMERA}=rtsp://viewer:{PASSWORD}@127.0.0.1:{server.port}/door"
        with Daemon(folder, data=data, flags=["--camera", typed], log_format="json") as daemon:
            plain.rcvtimeo = 1000 * PATIENCE_S
            plain.connect(daemon.events)
            plain.subscribe(b"")
            daemon.frames = [plain.recv_multipart()]
            server.publish("door", cast.clip)
            while not all(
                f'"person":"{name}"'.encode() in b"".join(body for _, body in daemon.frames) for name in cast.names
            ):
                daemon.frames.append(plain.recv_multipart())
                assert len(daemon.frames) < 100, daemon.frames
            yield daemon


def test_a_plain_subscriber_receives_the_names_and_metrics_count_them(site, cast):
    named = [json.loads(body) for topic, body in site.frames if topic.startswith(b"identity.recognized/")]
    assert {event["person"] for event in named} == set(cast.names)
    assert {topic.decode().partition("/")[2] for topic, _ in site.frames} == {"", "T%C3%BCr%20%221%22%2Fa/"}
    assert site.metric("events_total", type="identity.recognized", camera=CAMERA) >= len(named)
    assert site.metric("event_latency_seconds_count") >= len(named)
    assert until(lambda: site.metric("frames_analysed_total")) <= site.metric("frames_decoded_total")
    assert site.get("/healthz").json()["status"] == "ok"
    assert site.docker_health() == 0


def test_events_follow_the_published_schema(site):
    schema = json.loads((ROOT / "docs/events.schema.json").read_text())
    assert schema == json_schema()
    for _, body in site.frames:
        jsonschema.validate(event := json.loads(body), schema)
        assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", event["time"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({key: value for key, value in event.items() if key != "seq"}, schema)


def test_the_password_is_nowhere_and_no_name_is_in_metrics_or_the_log(site, cast):
    metrics, events = site.get("/metrics").text, "".join(event.to_json() for event in site.fetch())
    commands = " ".join(word for process in site.family() for word in process.cmdline())
    assert "camera" in commands
    for text in (metrics, events, commands, site.log()):
        assert PASSWORD not in text
        assert quote(PASSWORD, safe="") not in text
    assert not [name for name in cast.names if name in metrics + site.log()]
    assert CAMERA in {json.loads(line).get("camera") for line in site.log().splitlines()}
    assert {path.stat().st_mode & 0o077 for path in site.data.iterdir()} == {0}


def ask(site, request):
    with zmq.Context() as context, context.socket(zmq.REQ) as replay:
        replay.rcvtimeo = 1000 * PATIENCE_S
        replay.connect(f"tcp://127.0.0.1:{int(site.events.rpartition(':')[2]) + 1}")
        replay.send(request if isinstance(request, bytes) else json.dumps(request).encode())
        return replay.recv_json()


def test_replay_needs_the_token_and_repeats_the_live_events(site):
    token = read_token(site.data, "read")
    assert [ask(site, request)["error"] for request in ({}, {"token": "guess"})] == ["denied"] * 2
    for request in (b"\xff", b"[]", {"token": token, "seq": -1}, {"token": token, "seq": 10**30}):
        assert ask(site, request)["error"] == "bad_request"
    live = [event for _, body in site.frames if (event := json.loads(body))["type"] != "heartbeat"]
    page = ask(site, {"token": token, "epoch": live[0]["epoch"], "seq": live[0]["seq"]})
    assert (page["events"][: len(live) - 1], page["missed"]) == (live[1:], 0)
    with Client(site.events, token="guess") as client, pytest.raises(FaceoccError, match="read token"):
        client.receive(PATIENCE_S)


def test_the_client_works_in_asyncio_and_goes_on_from_a_saved_position(site):
    history = list(site.fetch(PATIENCE_S))

    async def first(count, after):
        with Client(site.events, after=after) as client:
            return [await anext(client) for _ in range(count)], client.position

    events, position = asyncio.run(first(3, OLDEST))
    assert position == Position(history[2].epoch, 3)
    assert events + asyncio.run(first(len(history) - 3, position))[0] == history


@pytest.mark.parametrize("program", ["listen", "example"])
def test_listen_and_the_example_print_the_journal_and_then_live_events(site, program):
    example = [sys.executable, ROOT / "examples/subscribe.py", *site.events[6:].split(":"), site.data / "read.token"]
    command = [*FACEOCC, "listen", site.events, "--all"] if program == "listen" else example
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            lines = [process.stdout.readline()]
            lines += islice(process.stdout, len(site.fetch()))  # one more than there are yet
        finally:
            process.kill()
    until(lambda: len(site.fetch()) >= len(lines))
    assert list(map(json.loads, lines)) == [json.loads(event.to_json()) for event in site.heard[: len(lines)]]


def test_promtool_accepts_the_metrics_and_the_alert_rules(site):
    promtool, folder = need("promtool", "apt install prometheus"), ROOT / "configs/prometheus"
    subprocess.run([promtool, "check", "metrics"], input=site.get("/metrics").content, check=True)
    subprocess.run([promtool, "check", "config", "prometheus.yml"], cwd=folder, check=True)
    subprocess.run([promtool, "test", "rules", "alerts_test.yml"], cwd=folder, check=True)
    exposed = set(re.findall(r"(?m)^faceocc_\w+", site.get("/metrics").text))
    assert set(re.findall(r"faceocc_\w+", (folder / "alerts.yml").read_text())) <= exposed
    documented = set(re.findall(r"`(faceocc_\w+)`", (ROOT / "docs/metrics.md").read_text()))
    assert documented == {re.sub(r"_(bucket|count|sum)$", "", name) for name in exposed}


def test_every_dashboard_query_has_data_in_a_real_prometheus(site, tmp_path):
    program = need("prometheus", "apt install prometheus")
    folder = shutil.copytree(ROOT / "configs/prometheus", tmp_path / "prometheus")
    shipped = (folder / "prometheus.yml").read_text()
    (folder / "prometheus.yml").write_text(shipped.replace("faceocc:9750", site.settings["http"]).replace("15s", "1s"))
    dashboard = json.loads((ROOT / "configs/grafana/dashboards/faceocc.json").read_text())
    queries = {target["expr"] for panel in dashboard["panels"] for target in panel["targets"]}
    assert len(queries) > 15
    port = free_port()

    def has_data(query):
        query = query.replace("$__rate_interval", "1m").replace("$camera", ".*")
        reply = web.get("/api/v1/query", params={"query": query})
        assert reply.status_code in (200, 503), reply.text
        return reply.is_success and any(one["value"][1] != "NaN" for one in reply.json()["data"]["result"])

    def all_have_data():
        queries.difference_update(list(filter(has_data, queries)))
        return not queries

    flags = "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address=127.0.0.1:{port}"
    with (
        subprocess.Popen([program, *flags], cwd=folder, stderr=subprocess.DEVNULL) as prometheus,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30) as web,
    ):
        try:
            until(lambda: listening(port))
            until(all_have_data, pause_s=0.5)
        except TimeoutError:
            pytest.fail(f"no data for {queries}")
        finally:
            prometheus.kill()
