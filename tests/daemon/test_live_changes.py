"""People and settings that change while the daemon runs."""

import signal

from faceocc_stream.client import OLDEST, Client
from harness.servers import PATIENCE_S, Daemon, faceocc, until

NAME = "Augusta Byron-Løvelace"


def test_enrolling_and_forgetting_take_effect_and_an_open_track_keeps_no_name_alive(tmp_path, models, cast, vigil):
    with Daemon(tmp_path, {"door": vigil}, console={"snapshot_days": 1}) as daemon:
        daemon.wait_for(type="identity.unknown")
        faceocc("enroll", "--data", daemon.data, "--name", NAME, *(cast.people / "Ada").iterdir(), check=True)
        until(lambda: daemon.metric("gallery_people") == 1)
        daemon.configure({"door": vigil, "hall": vigil})
        named = daemon.wait_for(type="identity.recognized", camera="hall", person=NAME)

        faceocc("forget", "--data", daemon.data, NAME, check=True)
        forgotten = daemon.latest()
        daemon.configure({"yard": vigil})
        assert daemon.wait_for(type="track.ended", track=named.track).person in ("", None)
        daemon.wait_for(type="identity.unknown", camera="yard")
        with Client(daemon.events, after=OLDEST) as late:
            replayed = [late.receive(PATIENCE_S) for _ in daemon.heard]
        said = "".join(event.to_json() for event in (*replayed, *daemon.heard[forgotten.seq :]))
        assert NAME not in said
        assert named.person_id not in said
        assert [path.name for path in daemon.data.iterdir() if NAME.encode() in path.read_bytes()] == []
        assert daemon.metric("restarts_total") == 0
        daemon.finish()


def test_a_bad_configuration_is_refused_and_a_good_one_touches_only_what_changed(tmp_path, data, vigil):
    with Daemon(tmp_path, {"door": vigil, "hall": vigil}, data=data, cooldown_s=600) as daemon:
        assert not daemon.wait_for(type="identity.recognized", camera="door").repeat
        hall = daemon.worker("camera hall")
        for cameras, cause in (({"door": {"ulr": vigil}}, "did you mean url"), ({"door": "gone.mp4"}, "no such file")):
            daemon.configure(cameras)
            until(lambda cause=cause: cause in daemon.log())
        assert daemon.metric("config_last_reload_successful") == 0
        assert "camera.down" not in {event.type for event in daemon.fetch()}

        everywhere = [[[0, 0], [1, 0], [1, 1], [0, 1]]]
        cameras = {"door": {"url": vigil, "zones": {"watch": everywhere}}, "hall": vigil}
        daemon.configure({**cameras, "yard": {"url": vigil, "zones": {"ignore": everywhere}}}, log_format="json")
        daemon.process.send_signal(signal.SIGHUP)
        restarted = daemon.wait_for(camera="door", state="stopped")
        assert daemon.wait_for(type="identity.recognized", camera="door", after=restarted).repeat
        assert "changes to log_format wait for a restart" in daemon.log()
        assert daemon.metric("config_last_reload_successful") == 1
        until(lambda: daemon.metric("frames_decoded_total", camera="yard") > 25, pause_s=0.3)

        daemon.configure(cameras)
        daemon.wait_for(camera="yard", state="removed")
        assert [event.type for event in daemon.heard if event.camera == "yard"] == ["camera.up", "camera.down"]
        until(lambda: "yard" not in daemon.get("/metrics").text)
        assert daemon.worker("camera hall") == hall
