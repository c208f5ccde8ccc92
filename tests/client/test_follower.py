import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from faceocc_stream.client import OLDEST
from faceocc_stream.client.follower import Follower, Gap
from faceocc_stream.events import CameraEvent, Heartbeat, Position
from faceocc_stream.service.protocol.messages import EventReport
from faceocc_stream.service.publish.recorder import Recorder
from faceocc_stream.settings.config import Config
from faceocc_stream.store import database, journal

UP = CameraEvent(type="camera.up", camera="door", state="watching", reason="")
STEPS = "publish", "publish unheard", "heartbeat", "restore", "hear", "ask", "answer", "lose answer"


@settings(max_examples=80)
@given(st.lists(st.sampled_from(STEPS), min_size=10, max_size=60))
def test_whatever_is_lost_or_late_each_event_comes_once_and_in_order(steps):
    with tempfile.TemporaryDirectory() as folder, database.opened(Path(folder)) as db:
        db.execute("PRAGMA synchronous = OFF")
        recorder, follower = Recorder(db, Config()), Follower(OLDEST, 0)
        published, delivered, live, answers = [], [], [], []
        for now_s, step in enumerate([*steps, "heartbeat", *["hear", "ask", "answer", "answer"] * 100]):
            if step.startswith("publish"):
                published.append(recorder.record([EventReport(UP)])[0].event)
                live += published[-1:] if step == "publish" else []
            elif step == "heartbeat":
                live.append(Heartbeat(**recorder.head()._asdict()))
            elif step == "restore":
                journal.start_epoch(db)
            elif step == "hear" and live:
                follower.hear(live.pop(0))
            elif step == "ask" and (request := follower.request(now_s)):
                answers.append((request[0], recorder.after(Position(**request[1]))))
            elif step.endswith("answer") and answers:
                number, page = answers.pop(0)
                if step == "answer" and follower.awaits(number):
                    events = [json.loads(event.to_json()) for event in page.events]
                    follower.answered(number, {"events": events, "missed": page.missed, **page.position._asdict()})
            delivered += follower.ready
            follower.ready.clear()
        assert delivered == published
        assert not follower.behind


def test_without_the_token_live_events_go_on_and_gaps_are_owned_up_to():
    events = [UP.model_copy(update={"epoch": "a", "seq": seq}) for seq in (7, 8, 11)]
    follower, delivered = Follower(None, 0), []
    for message in (*events, Heartbeat(epoch="a", seq=11), Heartbeat(epoch="a", seq=12)):
        follower.hear(message)
        if follower.request(0):
            follower.denied()
        delivered += follower.ready
        follower.ready.clear()
    assert [one.missed if isinstance(one, Gap) else one for one in delivered] == [*events[:2], 2, events[2], 1]
