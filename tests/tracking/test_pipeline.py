import cv2
import numpy as np
import pytest

from faceocc_stream.demo import stage
from faceocc_stream.detect.stills import find_faces
from faceocc_stream.errors import RecogniserUnavailable
from faceocc_stream.faces import crop
from faceocc_stream.media.decode import read_file
from faceocc_stream.settings.options import Zones
from faceocc_stream.tracking.tracker import MAX_TRACKS
from tests.watching import Shot, feed, frame, leafy, parts, pipeline, portrait, recogniser, stories, watch

pytestmark = pytest.mark.usefixtures("models")
ENROLLED = (5, 10, 12)
"""The stranger 21 looks like 5, and the stranger 8 like 12."""


def named(person):
    return [f"s{person}", "recognized"]


def test_pixels_name_no_stranger_and_are_too_unsure_of_the_enrolled_to_raise_an_alarm():
    events = watch(pipeline([5], "classic"), map(stage.railing, stage.walk([portrait(5), portrait(30)])))
    assert stories(events) == [named(5), ["not_seen_well"]]


def test_a_gallery_of_one_names_its_person_and_no_stranger():
    events = watch(pipeline([5]), map(stage.railing, stage.walk([portrait(5), portrait(30)])))
    assert stories(events) == [named(5), ["unknown"]]
    assert [event.type for event in events[3:]] == ["track.started", "identity.unknown", "track.ended"]
    assert events[1].visible < 0.75 < events[1].coverage


def test_an_empty_gallery_knows_nobody():
    assert stories(watch(pipeline([]), stage.walk([portrait(5)]))) == [["unknown"]]


def test_the_same_frames_give_the_same_events():
    runs = (watch(pipeline([5, 10]), map(stage.railing, stage.walk([portrait(10)]))) for _ in range(2))
    first, second = ([event.model_dump(exclude={"track", "time"}) for event in run] for run in runs)
    assert first == second != []


@pytest.mark.parametrize(("behind", "ahead"), [(5, 30), (30, 5), (10, 12), (21, 5)])
@pytest.mark.parametrize("speed", [4, 11])
def test_people_who_cross_keep_their_own_tracks(behind, ahead, speed):
    steps = range(-170, 171, speed)
    events = watch(pipeline(ENROLLED), (frame((behind, 240 + x, 125), (ahead, 240 - x, 132)) for x in steps))
    began = {event.track: event.box[0] < 240 for event in events if event.type == "track.started"}
    assert sorted(began.values()) == [False, True]
    for end in (event for event in events if event.type == "track.ended"):
        person = behind if began[end.track] else ahead
        assert end.person == (f"s{person}" if person in ENROLLED else None)
        assert (end.box[0] > 240) == began[end.track]


@pytest.mark.parametrize(("first", "second"), [(5, 30), (30, 5), (5, 21), (10, 8), (12, 5)])
@pytest.mark.parametrize("gap", [0, 8])
@pytest.mark.parametrize("barred", [False, True])
def test_one_who_steps_into_anothers_place_gets_a_track_of_their_own(first, second, gap, barred):
    who = [first] * 20 + [None] * gap + [second] * 30
    frames = (frame(*[(one, 240 + 25 * np.sin(step / 4), 130)] if one else []) for step, one in enumerate(who))
    events = watch(pipeline(ENROLLED), map(stage.railing, frames) if barred else frames)
    expected = [named(one) if one in ENROLLED else ["unknown"] for one in (first, second)]
    between = second == 21 and stories(events) == [expected[0], ["not_seen_well"]]  # he scores nearly as 5 does
    assert between or stories(events) == expected


@pytest.mark.parametrize("person", [5, 30])
def test_a_face_that_passes_behind_a_pillar_keeps_its_track(person):
    def frames():
        for x in range(40, 440, 9):
            picture = frame((person, x, 130))
            picture[:, 165:315] = 90
            yield picture

    assert stories(watch(pipeline([5]), frames())) == [named(5) if person == 5 else ["unknown"]]


def test_one_track_lasts_from_a_distant_blur_through_turns_and_new_light(orl):
    def frames():
        for step in range(60):
            picture = stage.backdrop()
            photo = orl[5][[0, 5, 6, 7, 0, 5][step // 10]] * np.linspace(1 - step / 90, 1, 92) * (0.5 + step / 120)
            stage.draw(picture, photo.astype(np.uint8), 220 + step, 130, scale=0.33 * 1.02**step)
            yield picture

    assert stories(watch(pipeline(ENROLLED), frames())) == [named(5)]


def test_people_behind_leaves_are_named_and_a_stranger_is_not():
    frames = (leafy(one, step) for step, one in enumerate(stage.walk([portrait(one) for one in (5, 10, 30)])))
    told = stories(watch(pipeline(ENROLLED), frames))
    assert (told[:2], len(told[2]), len(told)) == ([named(5), named(10)], 1, 3)


def test_a_green_light_is_not_taken_for_leaves():
    frames = ((one[..., None] * (0.6, 1, 0.6)).astype(np.uint8) for one in stage.walk([portrait(5)]))
    assert stories(watch(pipeline(ENROLLED), frames)) == [named(5)]


@pytest.mark.parametrize("person", [5, 30])
def test_a_face_that_is_too_poor_to_name_raises_no_alarm(person):
    frames = (cv2.GaussianBlur(one, (0, 0), 5) for one in stage.walk([portrait(person)]))
    events = watch(pipeline([10, 12]), frames)
    assert stories(events) == [["not_seen_well"]]
    assert "identity.unknown" not in [event.type for event in events]


def test_a_face_close_beside_a_smaller_one_is_named():
    def frames():
        for step in range(20):
            picture = stage.backdrop()
            stage.draw(picture, portrait(30), 255 + step, 110, scale=0.65)
            stage.draw(picture, portrait(5), 195 + step, 130, scale=1.15)
            yield picture

    assert named(5) in stories(watch(pipeline([5]), frames()))


def test_someone_who_is_hidden_for_a_while_by_a_nearer_person_keeps_their_track():
    def frames():
        for step in range(110):
            picture = stage.backdrop()
            stage.draw(picture, portrait(5), 240, 120, scale=0.7)
            stage.draw(picture, portrait(10), 240 + 12 * (min(step, 30) + max(step, 68) - 98), 125, scale=1.4)
            yield picture

    assert stories(watch(pipeline(ENROLLED), frames())) == [named(5), named(10)]


def test_a_stranger_who_comes_back_later_is_not_linked():
    frames = [frame((30, 240, 130))] * 15 + [frame()] * 45 + [frame((30, 240, 130))] * 15
    assert stories(watch(pipeline([5]), frames)) == [["unknown"]] * 2


def test_a_railing_is_learned_and_a_moved_camera_learns_anew():
    line = pipeline([])
    frames = [stage.railing(one) for one in stage.walk([portrait(person) for person in (1, 2, 3, 4)])]
    bars = stage.railing(np.full_like(frames[0], 255)) < 255
    feed(line, frames)
    assert line.occluders().sum() > 3000
    assert bars[line.occluders()].mean() > 0.95
    moved = [np.roll(one, 17, axis=1) for one in frames]
    feed(line, moved[-6:], 15)
    assert line.occluders() is None
    feed(line, moved, 16)
    assert np.roll(bars, 17, axis=1)[line.occluders()].mean() > 0.95


def test_a_railing_is_learned_from_a_passing_body_where_no_face_has_been():
    line = pipeline([])
    feed(line, (stage.railing(one) for one in stage.walk([portrait(person) for person in (1, 2)])))
    below_the_chin = line.occluders()[192:212, 100:400]
    assert below_the_chin[:, np.arange(100, 400) % 35 < 14].mean() > 0.8


def test_a_person_who_stands_still_is_never_scenery():
    line, still = pipeline([5]), frame((5, 240, 130))
    events = [event for step in range(150) for event in line.process(Shot(step / 5, still))]
    assert line.occluders() is None
    assert line.views()[0].patch_visible.mean() > 0.8
    assert stories(events + line.finish()) == [named(5)]


def test_a_tiny_face_is_not_judged_and_the_view_says_why():
    line = pipeline([5])
    events = feed(line, (frame((5, 100 + 2 * step, 130), scale=0.28) for step in range(20)))
    assert "pixels wide" in line.views()[0].reason
    assert stories(events + line.finish()) == [["not_seen_well"]]


def test_a_sliver_of_a_face_is_never_named():
    picture = frame((5, 240, 130))
    picture[:, :252] = 60
    assert all(story == ["not_seen_well"] for story in stories(watch(pipeline([5]), [picture] * 30)))
    assert stories(watch(pipeline([5]), [frame((5, 240, 130))] * 30)) == [named(5)]


def test_clutter_starts_no_track():
    rng = np.random.default_rng(0)
    leaves = cv2.resize(rng.integers(20, 230, (18, 32), np.uint8), (480, 270), interpolation=cv2.INTER_CUBIC)
    frames = (stage.railing(np.roll(leaves, int(20 * np.sin(step / 6)), axis=1)) for step in range(90))
    assert watch(pipeline([5]), frames) == []


LEFT = (((0, 0), (0.5, 0), (0.5, 1), (0, 1)),)


@pytest.mark.parametrize(("zones", "seen"), [(Zones(watch=LEFT), 5), (Zones(ignore=LEFT), 10)])
def test_zones_choose_whom_to_track(zones, seen):
    frames = [frame((5, 110, 130), (10, 370, 130))] * 15
    assert stories(watch(pipeline([5, 10], zones=zones), frames)) == [named(seen)]


@pytest.mark.parametrize("edge", [0.3, 0.4, 0.47])
def test_someone_who_walks_into_a_zone_is_one_track_and_named(edge):
    zones = Zones(watch=(((edge, 0), (1, 0), (1, 1), (edge, 1)),))
    assert stories(watch(pipeline(ENROLLED, zones=zones), stage.walk([portrait(5), portrait(10)]))) == [
        named(5),
        named(10),
    ]


def test_a_change_of_size_interrupts_the_tracks():
    picture = frame((5, 240, 130))
    events = watch(pipeline([5]), [picture] * 8 + [cv2.resize(picture, (1920, 1080))] * 8 + [picture[:2, :3]] * 8)
    assert stories(events) == [["s5", "interrupted"]] * 2


def test_corrupt_frames_are_never_read():
    line = pipeline([5])
    events = feed(line, [frame((5, 240, 130))] * 8)
    events += [event for step in range(8, 60) for event in line.process(Shot(step / 15, None, corrupt=True))]
    assert stories(events) == [named(5)]
    assert line.take_stats().rejected["corrupt_frame"]


def test_a_name_follows_once_the_recogniser_is_back():
    class Flaky:
        inner, up = recogniser([5]), False

        def match(self, look):
            if not self.up:
                raise RecogniserUnavailable("away")
            return self.inner.match(look)

    matcher, frames = Flaky(), [frame((5, 240, 130))] * 15
    line = pipeline([], matcher=matcher)
    events = feed(line, frames)
    assert [event.type for event in events] == ["track.started"]
    matcher.up = True
    assert stories(events + feed(line, frames, 1) + line.finish()) == [named(5)]


def test_faces_past_the_limit_are_counted_and_not_tracked():
    wall = np.block(
        [
            [cv2.copyMakeBorder(portrait(8 * row + column + 1), *[20] * 4, cv2.BORDER_REPLICATE) for column in range(8)]
            for row in range(5)
        ]
    )
    line = pipeline([])
    for step in range(5):
        feed(line, [wall] * 7, 5.0 * step)
    assert len(line.views()) == MAX_TRACKS
    assert line.take_stats().rejected["too_many"]


def test_one_track_follows_a_real_head_behind_a_book_and_a_hat(shared):
    _, detector, encoder = parts()
    matcher, video = recogniser([]), shared / "data/faceocc2/faceocc2.webm"
    with read_file(video) as recording:
        first = [one.luma.copy() for one, _ in zip(recording, range(25), strict=False)][::10]
    matcher.put("id", "Reader", [encoder.enrol(crop(one, find_faces(one, detector)[0].warp)) for one in first])
    line = pipeline([], matcher=matcher)
    with read_file(video) as recording:
        events = [event for one in recording for event in line.process(one)]
    assert [event.type for event in events] == ["track.started", "identity.recognized"]
    assert stories(events + line.finish()) == [["Reader", "recognized"]]
