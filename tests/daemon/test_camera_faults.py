"""Every way for a camera to fail, at once, beside one that does not."""

import signal
from collections import Counter
from fractions import Fraction

import av

from faceocc_stream.net.ports import free_port
from harness.servers import Daemon, MediaServer, check_story, damage, make_clip, running, until


def test_each_fault_is_reported_with_its_cause_and_disturbs_no_other_camera(tmp_path, models, pattern):
    larger = make_clip(tmp_path / "larger.mp4", "testsrc2=size=320x240:rate=10")
    black = make_clip(tmp_path / "black.mp4", "color=black:size=160x120:rate=10")
    with MediaServer(tmp_path, password="right") as server, MediaServer(tmp_path) as flaky:
        late = MediaServer(tmp_path)
        cameras = {
            "steady": server.publish("steady", pattern),
            "refused": server.url("steady", "wrong"),
            "dropped": server.publish("dropped", pattern),
            "dark": server.publish("dark", black),
            "corrupt": server.publish("corrupt", damage(pattern, tmp_path / "damaged.mp4")),
            "frozen": flaky.publish("frozen", pattern),
            "absent": late.url("absent"),
            "no such path": server.url("nothing"),
            "unplugged": "/dev/video63",
        }
        with Daemon(tmp_path, cameras) as daemon:

            def reaches(camera, state):
                return daemon.wait_for(camera=camera, state=state, after=seen.get(camera))

            seen = {}
            seen |= {camera: reaches(camera, "watching") for camera in ("steady", "dropped", "frozen")}
            flaky.process.send_signal(signal.SIGSTOP)
            server.unpublish("dropped")
            faults = {"absent": "unreachable", "no such path": "not_found", "unplugged": "not_found"}
            faults |= {camera: camera for camera in ("dropped", "refused", "dark", "corrupt", "frozen")}
            seen |= {camera: reaches(camera, state) for camera, state in faults.items()}
            assert {seen[camera].type for camera in faults} == {"camera.down"}
            assert "connection refused" in seen["absent"].reason
            assert daemon.get("/healthz").json()["status"] == "degraded"
            assert daemon.metric("camera_state", camera="dark", state="dark") == 1
            assert daemon.metric("frames_dropped_total", camera="corrupt", reason="corrupt") > 0

            with late:
                late.publish("absent", pattern)
                flaky.process.send_signal(signal.SIGCONT)
                flaky.publish("frozen", pattern)  # the server may have timed its publisher out
                server.publish("dropped", larger)
                for camera in ("dark", "corrupt"):
                    server.publish(camera, pattern)
                for camera in ("absent", "frozen", "dropped", "dark", "corrupt"):
                    seen[camera] = reaches(camera, "watching")
                assert seen["dropped"].reason == "the resolution changed to 320x240"
                assert (
                    server.log().count("closed: authentication failed") == 1
                )  # the wrong password was not tried again
                daemon.configure({**cameras, "refused": cameras["steady"]})
                reaches("refused", "watching")

                assert Counter(event.camera for event in daemon.fetch())["steady"] == 1
                assert daemon.metric("restarts_total") == 0
                check_story(daemon.heard)
                flaky.process.send_signal(signal.SIGSTOP)
                family = daemon.family()
                assert daemon.stop() == 0
                until(lambda: not any(map(running, family)))
                assert "Traceback" not in daemon.log()


def test_a_camera_that_sends_more_than_can_be_decoded_is_thinned_out_and_says_so(tmp_path, models):
    large = make_clip(tmp_path / "large.mp4", "smptebars=size=3840x2160:rate=10", seconds=0.5)
    with av.open(large) as source, av.open(tmp_path / "racing.mp4", "w") as racing:
        stream = racing.add_stream_from_template(source.streams.video[0])
        group = [(bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]
        for number, (content, key) in enumerate(group * 800):
            packet = av.Packet(content)
            packet.stream, packet.is_keyframe, packet.time_base = stream, key, Fraction(1, 1000)
            packet.pts = packet.dts = number  # a thousand frames a second
            racing.mux(packet)
    with Daemon(tmp_path, {"door": {"url": "racing.mp4", "loop": True}}) as daemon:
        until(
            lambda: daemon.metric("camera_overloaded") and daemon.metric("frames_dropped_total", reason="backlog"),
            pause_s=0.3,
        )
        assert "analysis is thinning out" in daemon.log()
        assert daemon.metric("frames_analysed_total") > 0
        assert daemon.metric("camera_up") == 1


def test_a_daemon_that_sees_nothing_does_not_look_healthy(tmp_path, models):
    with Daemon(tmp_path, {"door": f"http://127.0.0.1:{free_port()}/video"}) as daemon:
        daemon.wait_for(state="unreachable")
        assert daemon.get("/healthz").status_code == 503
        assert daemon.docker_health() == 1
        assert daemon.metric("camera_up") == 0
