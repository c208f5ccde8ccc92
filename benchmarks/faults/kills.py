"""`kill -9` at random moments, while a plain subscriber notes what is published and a client replays."""

import random
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import zmq

from benchmarks.faults.site import Result, Site
from faceocc_stream.demo import stage
from faceocc_stream.events import EVENTS, Event
from faceocc_stream.media import orl
from faceocc_stream.store import database
from faceocc_stream.store.gallery import Gallery
from harness.servers import FACEOCC, Daemon, running, until


def measure(site: Site) -> Result:
    rng, kills, damaged, orphans = random.Random(0), Counter[str](), 0, 0
    cameras = {name: {"url": site.clip, "loop": True} for name in ("door", "yard")}
    enrolment_s = _enrol(site, 1, None)
    with Daemon(site.folder, cameras) as daemon, _subscribed(daemon.events) as live:
        while kills.total() < 100 * site.scale:
            time.sleep(rng.uniform(0, 3))
            victim = rng.choice(("supervisor", "child", "enrolment"))
            if victim == "supervisor":
                family = daemon.family()
                daemon.stop(9)
                with suppress(TimeoutError):
                    until(lambda family=family: not any(map(running, family)), 10)  # type: ignore[misc]
                orphans += sum(map(running, family))
                daemon.start(wait=rng.random() < 0.8)  # the next kill may find it starting
            elif victim == "child":
                try:
                    rng.choice(daemon.family()[1:]).kill()
                except (IndexError, psutil.NoSuchProcess):
                    continue
            elif _enrol(site, 2 + kills[victim] % 38, enrolment_s * rng.uniform(0.5, 1)):
                continue  # it had finished
            kills[victim] += 1
            damaged += not _whole(site)
            if rng.random() < 0.5:  # otherwise the client is away
                daemon.fetch(0.2)
        until(daemon.ready)
        time.sleep(5)
        daemon.wait_for(type="identity.recognized", after=daemon.fetch(1)[-1])
        daemon.finish()
    published = {event.to_json() for event in live if event.type != "heartbeat"}
    replayed = Counter(event.to_json() for event in daemon.heard)
    missed, twice = len(published - replayed.keys()), replayed.total() - len(replayed)
    interrupted = sum(getattr(event, "outcome", None) == "interrupted" for event in daemon.heard)
    figures = {"kills": kills, "damaged": damaged, "orphans": orphans, "published": len(published)}
    figures |= {"delivered": len(replayed), "missed": missed, "twice": twice, "tracks_interrupted": interrupted}
    return figures, not (damaged or orphans or missed or twice) and len(published) > len(replayed) / 2


@contextmanager
def _subscribed(endpoint: str) -> Iterator[list[Event]]:
    """A list that fills with what is published. It takes a thread: a socket resubscribes only while it is polled."""
    live: list[Event] = []
    done = threading.Event()

    def listen() -> None:
        with zmq.Context() as context, context.socket(zmq.SUB) as plain:
            plain.reconnect_ivl = 10
            plain.connect(endpoint)
            plain.subscribe(b"")
            while (waiting := plain.poll(100)) or not done.is_set():
                if waiting:
                    live.append(EVENTS.validate_json(plain.recv_multipart()[1]))

    (thread := threading.Thread(target=listen)).start()
    try:
        yield live
    finally:
        done.set()
        thread.join()


def _enrol(site: Site, person: int, kill_after_s: float | None) -> float:
    """How long enrolling took, or 0 if it was killed."""
    folder = site.folder / f"people-{time.monotonic_ns()}"
    stage.write_gallery(folder, {f"Person {person}": orl.photos(person)[5:]})
    began_s, quiet = time.monotonic(), subprocess.DEVNULL
    with subprocess.Popen([*FACEOCC, "enroll", "--data", site.data, folder], stdout=quiet, stderr=quiet) as process:
        try:
            process.wait(kill_after_s)
        except subprocess.TimeoutExpired:
            process.kill()
            return 0
    return time.monotonic() - began_s


def _whole(site: Site) -> bool:
    with database.opened(site.data) as connection:
        gallery = Gallery(connection)
        people, audited = gallery.people(), {entry.person_id for entry in gallery.audit()}
        sound = connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return sound and all(person.photos and person.person_id in audited for person in people)
