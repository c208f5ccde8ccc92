"""The console's API, on a real daemon."""

import csv
import io
import socket
import time
from datetime import UTC, datetime, timedelta

import cv2
import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.console.guard import MAX_UPLOAD_BYTES, is_own_host
from faceocc_stream.console.history import csv_lines
from faceocc_stream.demo import stage
from faceocc_stream.settings.config import load_config
from faceocc_stream.store import database
from harness.media import encode, framed, photo_counts, run, traces_of
from harness.servers import Daemon, until

CAMERA = "=door/1 & <2>"


@pytest.fixture(scope="module")
def daemon(models, orl, tmp_path_factory):
    """Ada keeps passing one camera."""
    folder = tmp_path_factory.mktemp("console")
    stage.write_gallery(folder / "people", {"Ada": orl[5][1:3], "Bob": orl[21][1:3]})
    stage.record(folder / "door.mp4", stage.walk(orl[5][:1]))
    assert run("enroll", "--data", folder / "data", folder / "people").exit_code == 0
    cameras = {CAMERA: {"url": folder / "door.mp4", "loop": True}}
    tls = {"proxy": "https://faces.example.org"}
    with Daemon(folder, cameras, console={"snapshot_days": 1}, tls=tls) as daemon:
        yield daemon
        assert daemon.stop() == 0
        assert "Traceback" not in daemon.log()


def token(daemon, *flags):
    return run("token", "--data", daemon.data, *flags).stdout.strip()


@pytest.fixture
def api(daemon):
    headers = {"Authorization": f"Bearer {token(daemon)}"}
    with httpx.Client(
        base_url=f"http://127.0.0.1:{daemon.http_port}/api", headers=headers, trust_env=False, timeout=120
    ) as client:
        yield client


def png(picture):
    return cv2.imencode(".png", picture)[1].tobytes()


def upload(api, name, content, **query):
    return api.post("photos", params={"name": name, **query}, content=content).json()


def named(daemon, person):
    """The next time that the daemon names this person."""
    return daemon.wait_for(type="identity.recognized", person=person, after=until(daemon.fetch)[-1])


def test_every_route_needs_a_token_and_changes_need_the_right_one(daemon, api):
    description = daemon.get("/api/openapi.json").json()
    routes = [(method, path) for path, methods in description["paths"].items() for method in methods]
    assert len(routes) == 12
    reader = token(daemon, "--read-only")
    for method, path in routes:
        assert description["paths"][path][method]["security"]
        path = path.removeprefix("/api").replace("{", "").replace("}", "")
        for offered in ("", "Bearer wrong", f"Basic {token(daemon)}"):
            assert api.request(method, path, headers={"Authorization": offered}).status_code == 401
        status = api.request(method, path, headers={"Authorization": f"Bearer {reader}"}).status_code
        assert status in ((200, 404, 422) if method == "get" else (403,))


def test_a_rotated_token_stops_at_once(daemon, api):
    assert api.get("status").json()["role"] == "admin"
    fresh = token(daemon, "--rotate")
    assert api.get("status").status_code == 401
    assert api.get("status", headers={"Authorization": f"Bearer {fresh}"}).status_code == 200
    assert token(daemon, "--link", "--config", daemon.config_path) == f"https://faces.example.org/#token={fresh}"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "faces.example.org", "Origin": "https://faces.example.org"}, 200),
    ],
)
def test_other_sites_cannot_use_it_even_with_the_token(daemon, api, headers, status):
    for response in (api.get("status", headers=headers), daemon.get("/", headers=headers)):
        assert response.status_code == status
        assert "access-control-allow-origin" not in response.headers
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_host_names():
    local = load_config(None, {"console": {"hosts": ["Cams.lan"]}})
    everywhere = load_config(None, {"http": "0.0.0.0:8750"})
    assert all(is_own_host(host, local) for host in ("[::1]:8750", "127.0.0.1", "cams.lan:80"))
    assert is_own_host("192.0.2.7:8750", everywhere)
    for host in ("", "[", "192.0.2.7", "localhost.other.example", "other.example@localhost", "localhost/other"):
        assert not is_own_host(host, local)


def test_oversized_bodies_are_refused_unread(daemon, api):
    with socket.create_connection(("127.0.0.1", daemon.http_port), timeout=60) as connection:
        head = f"Host: localhost\r\nAuthorization: Bearer {token(daemon)}\r\nContent-Length: {MAX_UPLOAD_BYTES + 1}"
        connection.sendall(f"POST /api/photos?name=Cy HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert connection.recv(99).startswith(b"HTTP/1.1 413")
    of_unstated_length = iter([b'{"name": "', b"x" * 70_000, b'"}'])
    assert api.patch("people/x", content=of_unstated_length).status_code == 413


def test_photos_are_judged_as_on_the_command_line(tmp_path, daemon, api, orl):
    name = '<img src=x> "Cy" & O\'Hara/2'
    assert upload(api, name, png(stage.backdrop()))["reason"] == "no face found"
    assert "neither a photo nor a video" in upload(api, name, b"text")["reason"]
    assert upload(api, name, png(orl[21][3]))["resembles"] == "Bob"
    assert [upload(api, name, png(orl[30][0]))["status"] for _ in range(2)] == ["added", "unchanged"]
    stranger = upload(api, name, png(orl[12][0]))
    assert ("plainly not" in stranger["reason"], stranger["forcible"]) == (True, True)
    video = encode(tmp_path / "a.mp4", [framed(photo) for photo in orl[30][1:4] for _ in range(2)]).read_bytes()
    photos = 1 + upload(api, name, video)["photos"]
    assert photo_counts(daemon.data)[name] == photos > 2
    assert "cannot be empty" in upload(api, " ", b"")["detail"]

    [person] = api.get("people", params={"search": '"CY"'}).json()["people"]
    path, photo = f"people/{person['person_id']}", person["photos"][0]
    assert api.get(f"photos/{photo}").content.startswith(b"\x89PNG")
    assert api.delete(f"{path}/photos/{photo}").status_code == 204
    assert api.get(f"photos/{photo}").status_code == 404
    assert "already enrolled" in api.patch(path, json={"name": "Bob"}).json()["detail"]
    assert api.patch(path, json={"name": "Cy"}).json()["person_id"] == person["person_id"]
    assert api.delete(path).status_code == 204
    assert set(photo_counts(daemon.data)) == {"Ada", "Bob"}


def test_a_crash_while_reading_an_upload_spares_the_daemon(daemon, api):
    upload(api, "Cy", b"text")
    daemon.worker("enroller").kill()
    assert "crashed" in upload(api, "Cy", b"text")["reason"]
    assert "neither a photo" in upload(api, "Cy", b"text")["reason"]


def test_events_are_filtered_paged_and_exported(daemon, api):
    event = named(daemon, "Ada")

    def found(**query):
        return api.get("events", params=query).json()

    moment = {"since": event.time.isoformat(), "until": (event.time + timedelta(milliseconds=1)).isoformat()}
    [entry] = found(person="Ada", camera=CAMERA, type="identity.recognized", **moment)
    assert (entry["event"]["seq"], entry["event"]["schema"]) == (event.seq, 1)
    assert found(before=entry["place"], limit=1)[0]["event"]["seq"] == event.seq - 1
    assert (
        found(person="Bob") == found(camera="=door") == found(since=datetime(2999, 1, 1, tzinfo=UTC).isoformat()) == []
    )
    assert api.get(f"snapshots/{event.track}").content.startswith(b"\xff\xd8")

    export = api.get("events.csv", params={"type": "identity.recognized", **moment})
    [row] = csv.DictReader(io.StringIO(export.content.decode("utf-8-sig")))
    assert (row["person"], row["camera"], row["seq"]) == ("Ada", f"'{CAMERA}", str(event.seq))


@given(st.text('=+-@;,"\t\r\n a1', max_size=8))
def test_no_cell_starts_a_formula_however_a_spreadsheet_splits(text):
    lines = csv_lines([["first", text]])
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(lines, newline=""), delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_forget_backup_and_restore_under_a_running_daemon(tmp_path, daemon, api, orl):
    seen = named(daemon, "Ada")
    assert run("backup", "--data", daemon.data, tmp_path / "backup").exit_code == 0
    with database.opened(daemon.data) as connection:
        traces = traces_of(connection, "Ada")[1:]
    assert len(traces) > 30

    def stored():
        return b"".join(path.read_bytes() for path in daemon.data.glob("faceocc.db*"))

    assert any(trace in stored() for trace in traces)
    assert run("forget", "--data", daemon.data, "Ada").exit_code == 0
    after = stored()
    assert not any(trace in after for trace in traces)
    assert seen.person_id not in api.get("events.csv").text
    assert api.get(f"snapshots/{seen.track}").status_code == 404

    assert run("restore", "--data", daemon.data, tmp_path / "backup").exit_code == 0
    assert "Ada" not in photo_counts(daemon.data)
    until(lambda: daemon.latest().epoch != seen.epoch)
    track = daemon.wait_for(type="track.started", after=daemon.latest()).track
    assert daemon.wait_for(type="track.ended", track=track).outcome in ("unknown", "not_seen_well")  # Bob is like her

    def enrol_from_a_track():
        time.sleep(0.2)
        tracks = api.get("scene", params={"camera": CAMERA}).json().get("tracks", [])
        return any(
            api.post(f"tracks/{track['track']}/enrol", json={"name": "Ada"}).json()["status"] == "added"
            for track in tracks
        )

    until(enrol_from_a_track)
    assert named(daemon, "Ada").person_id != seen.person_id
    assert api.post("tracks/long-gone/enrol", json={"name": "Ada"}).status_code == 404
