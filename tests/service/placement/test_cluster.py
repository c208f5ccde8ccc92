"""The daemon on a real Ray cluster of a head and two workers, secured by the recipe in configs/ray."""

import signal
import subprocess
import time

import pytest

from faceocc_stream.net.tokens import read_token
from harness import machines
from harness.machines import ADDRESS, CAMERAS
from harness.servers import Daemon, MediaServer, faceocc, running, until

PASSWORD = "zq-camera-password-zq"


@pytest.fixture
def server(cluster, tmp_path):
    with MediaServer(tmp_path, password=PASSWORD, host=CAMERAS) as server:
        yield server


def on_ray(cluster, cameras, *flags, **settings):
    return Daemon(cluster.folder, cameras, flags=["--ray", ADDRESS, *flags], env=cluster.env, **settings)


def named(daemon, camera, after=None):
    return daemon.wait_for(type="identity.recognized", person="Ada", camera=camera, after=after)


def readers(server, path):
    """How many are reading `path`, now and at the most so far, by the server's own log."""
    sessions, most = set(), 0
    for line in server.log().splitlines():
        session = line.partition("[session ")[2][:8]
        if f"is reading from path '{path}'" in line:
            sessions.add(session)
        elif "destroyed" in line:
            sessions.discard(session)
        most = max(most, len(sessions))
    return len(sessions), most


def test_cameras_are_placed_by_label_and_move_when_their_machine_dies(cluster, server, data, vigil):
    cluster.add("north", "south")
    url = server.publish("door", vigil)
    cameras = {"tied": {"url": url, "machines": ["north"]}, "lost": {"url": url, "machines": ["west"]}}
    with on_ray(cluster, cameras, "--camera", f"free={url}") as daemon:
        before = {camera: named(daemon, camera) for camera in ("tied", "free")}
        assert "label faceocc=west" in daemon.wait_for(camera="lost", state="no_room").reason
        assert cluster.home(daemon, "tied").name == "north"
        shown = daemon.get("/api/status", headers={"Authorization": f"Bearer {read_token(data, 'read')}"})
        assert '"north"' in shown.text

        doomed = cluster.home(daemon, "free")
        doomed.kill()
        ended = daemon.wait_for(type="track.ended", track=before["free"].track)
        named(daemon, "free", ended)
        assert ended.outcome == "interrupted"
        assert cluster.home(daemon, "free") is not doomed
        if doomed.name == "north":
            daemon.wait_for(camera="tied", state="no_room")
        daemon.finish()

    stored = [
        path
        for folder in (cluster.ray_folder, *(one.disk for one in cluster.machines.values()))
        for path in folder.rglob("*")
    ]
    logs = {path: path.read_bytes() for path in stored if path.is_file()}
    assert sum(path.name == "raylet.out" for path in logs) >= 3
    assert [path for path, content in logs.items() if PASSWORD.encode() in content or b'"Ada"' in content] == []
    assert [path for path in logs if "spilled" in str(path)] == []


@pytest.mark.slow
def test_the_names_match_those_of_a_single_machine(cluster, server, data, cast):
    cluster.add("north", "south")

    def names(daemon):
        for camera in cameras:
            daemon.wait_for(camera=camera, state="ended", after=start)
        heard = daemon.heard[start.seq if start else 0 :]
        return sorted((event.camera, event.person) for event in heard if event.type == "identity.recognized")

    cameras, start = {name: {"url": cast.clip, "machines": [name]} for name in cluster.machines}, None
    with Daemon(cluster.folder, cameras) as daemon:
        alone, start = names(daemon), daemon.latest()
    with on_ray(cluster, cameras) as daemon:
        until(lambda: start in daemon.fetch())
        assert names(daemon) == alone == sorted((camera, name) for camera in cameras for name in cast.names)


@pytest.mark.slow
def test_a_machine_that_is_cut_off_and_returns_watches_nothing_twice_and_names_nobody_forgotten(
    cluster, server, data, vigil
):
    cluster.add("north", "south")
    with on_ray(cluster, {"door": server.publish("door", vigil)}) as daemon:
        first = named(daemon, "door")
        machine = cluster.home(daemon, "door")
        actors = machine.actors()
        machine.cut_off()
        ended = daemon.wait_for(type="track.ended", track=first.track)
        for name in ("Bob", "Ada"):  # beside him, she would be a near miss and get no verdict
            faceocc("forget", "--data", data, name, check=True)
        forgotten = daemon.latest()
        daemon.wait_for(type="identity.unknown", after=ended)
        assert cluster.home(daemon, "door") is not machine
        machine.reconnect()
        time.sleep(15)
        assert len(actors) == 2
        assert not any(map(running, actors))
        assert readers(server, "door") == (1, 1)
        assert "identity.recognized" not in {event.type for event in daemon.fetch()[forgotten.seq :]}
        daemon.finish()


@pytest.mark.slow
def test_gallery_changes_reach_every_machine_even_one_that_was_briefly_cut_off(cluster, server, data, vigil, cast):
    north, _ = cluster.add("north", "south")
    for name in cast.names:  # beside Bob, who is like her, Ada would be a near miss and get no verdict
        faceocc("forget", "--data", data, name, check=True)
    cameras = {name: {"url": server.publish(name, vigil), "machines": [name]} for name in cluster.machines}

    def pass_again(kind):
        """Start new tracks, and return each camera's verdict."""
        before = daemon.latest()
        for name in cameras:
            server.publish(name, vigil)
        downs = {name: daemon.wait_for(camera=name, type="camera.down", after=before) for name in cameras}
        return [daemon.wait_for(camera=name, type=kind, after=down) for name, down in downs.items()]

    with on_ray(cluster, cameras) as daemon:
        for name in cameras:
            daemon.wait_for(camera=name, type="identity.unknown")
        faceocc("enroll", "--data", data, "--name", "Ada", cast.people / "Ada", check=True)
        assert {event.person for event in pass_again("identity.recognized")} == {"Ada"}
        north.cut_off()
        faceocc("forget", "--data", data, "Ada", check=True)
        forgotten = daemon.latest()
        north.reconnect()
        pass_again("identity.unknown")
        assert "identity.recognized" not in {event.type for event in daemon.heard[forgotten.seq :]}


@pytest.mark.slow
def test_a_restarted_supervisor_leaves_no_orphan_and_seq_goes_on(cluster, server, data, vigil):
    workers = cluster.add("north", "south")
    cameras = {
        "door": server.publish("door", vigil),
        "large": {"url": server.url("door"), "cpus": 1, "machines": ["north"]},
    }
    cameras["larger"] = cameras["large"]
    with on_ray(cluster, cameras) as daemon:
        first = named(daemon, "door")
        assert "of a core free" in daemon.wait_for(state="no_room").reason
        daemon.configure({"door": cameras["door"]})
        daemon.wait_for(camera="larger", state="removed")
        for number in (signal.SIGKILL, signal.SIGTERM):
            assert any(worker.actors() for worker in workers)
            daemon.stop(number)
            until(lambda: not any(worker.actors() for worker in workers))
            daemon.start()
            again = named(daemon, "door", daemon.wait_for(type="track.ended", track=first.track))
            assert again.epoch == first.epoch
            first = again
        assert readers(server, "door")[0] == 1
        daemon.finish()


@pytest.mark.slow
def test_actors_that_crash_or_hang_are_restarted(cluster, server, data, vigil):
    [worker] = cluster.add("north")
    with on_ray(cluster, {"door": server.publish("door", vigil)}) as daemon:
        event = named(daemon, "door")
        for number in (signal.SIGKILL, signal.SIGSTOP):
            actors = worker.actors()
            for actor in actors:
                actor.send_signal(number)
            event = named(daemon, "door", daemon.wait_for(type="track.ended", track=event.track))
            until(lambda actors=actors: not any(map(running, actors)))


@pytest.mark.slow
def test_a_cluster_that_spans_machines_in_the_clear_is_refused(tmp_path, models, vigil):
    machines.require()
    with machines.cluster(tmp_path, guarded=False) as cluster:
        with on_ray(cluster, {"door": vigil}) as daemon:  # the head alone is fine
            [worker] = cluster.add("north")
            until(lambda: "only other machines have room" in daemon.log())
            assert worker.actors() == []
        refusal = faceocc("run", "--config", daemon.config_path, "--ray", ADDRESS, env=daemon.environment)
    assert refusal.returncode == 1
    assert "spans 2 machines" in refusal.stderr.splitlines()[-1]


@pytest.mark.slow
def test_the_recipe_turns_away_a_wrong_token_and_plain_text(cluster, models):
    daemon = on_ray(cluster, {})
    for wrong in ({"RAY_AUTH_TOKEN": "guess"}, {"RAY_USE_TLS": "0"}):
        refusal = faceocc("run", "--config", daemon.config_path, "--ray", ADDRESS, env=daemon.environment | wrong)
        assert refusal.returncode == 1
        assert "cannot join the Ray cluster" in refusal.stderr.splitlines()[-1]


def test_the_single_machine_daemon_does_not_import_ray():
    modules = "faceocc_stream.daemon.run, faceocc_stream.service.placement.local, faceocc_stream.service.worker.preload"
    subprocess.run([*machines.RAY[:1], "-c", f"import sys, {modules}; sys.exit('ray' in sys.modules)"], check=True)
