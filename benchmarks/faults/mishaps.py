"""Clock jumps, full disks and swapped databases at random moments, and forgetting in a large journal."""

import random
import shutil
import time
from pathlib import Path

from benchmarks.faults.site import Result, Site
from faceocc_stream.client import Gap
from faceocc_stream.events import IdentityRecognized
from faceocc_stream.store import database, journal
from faceocc_stream.store.gallery import Gallery
from faceocc_stream.store.transactions import transaction
from harness.mishaps import YEAR_S, WrongClock, fill, small_disk
from harness.servers import PATIENCE_S, Daemon, faceocc, until


def _cameras(site: Site) -> dict[str, object]:
    return {name: {"url": site.clip, "loop": True} for name in ("door", "yard")}


def _unstored(daemon: Daemon) -> int:
    with database.opened(daemon.data) as connection:
        stored = {(event.epoch, event.seq) for _, event in journal.search(connection, limit=10**6)}
    return sum((event.epoch, event.seq) not in stored for event in daemon.heard)


def clock(site: Site) -> Result:
    rng, wall, jumps = random.Random(0), WrongClock(site.folder), round(20 * site.scale)
    with Daemon(site.folder, _cameras(site), env=wall.env) as daemon:
        for _ in range(jumps):
            wall.set(rng.choice((-1, 1)) * rng.choice((7200, 40 * 86400, YEAR_S)))
            if rng.random() < 0.3:
                daemon.stop()
                daemon.start()
            time.sleep(rng.uniform(2, 5))
            wall.set(0)
            time.sleep(rng.uniform(0, 3))
            daemon.fetch()
        daemon.finish()
    return {"jumps": jumps, "events": len(daemon.heard), "lost": (lost := _unstored(daemon))}, not lost


def disk(site: Site) -> Result:
    rng, fills = random.Random(0), round(10 * site.scale)
    with small_disk(site.folder / "disk", 160) as small:
        with Daemon(site.folder, _cameras(site), data=shutil.copytree(site.data, small / "data")) as daemon:
            for number in range(1, fills + 1):
                fill(small)
                until(lambda number=number: daemon.log().count("CANNOT JOURNAL") >= number)  # type: ignore[misc]
                time.sleep(rng.uniform(0, 5))
                daemon.fetch()
                if stopped := rng.random() < 0.5:
                    daemon.stop()
                (small / "filler").unlink()
                if stopped:
                    daemon.start()
                until(lambda: daemon.get("/healthz").status_code == 200, pause_s=0.5)
            daemon.finish()
        return {"fills": fills, "events": len(daemon.heard), "lost": (lost := _unstored(daemon))}, not lost


def swaps(site: Site) -> Result:
    rng, older, path = random.Random(0), site.folder / "older.db", site.data / database.FILE_NAME
    count, slowest_s, damaged = round(10 * site.scale), 0.0, 0
    with Daemon(site.folder, _cameras(site)) as daemon:
        for _ in range(count):
            faceocc("backup", "--data", site.data, older, "--force", check=True)
            daemon.wait_for(type="identity.recognized", after=daemon.fetch(1)[-1])
            time.sleep(rng.uniform(0, 2))
            began_s = time.monotonic()
            rng.choice((Path.rename, shutil.copyfile))(older, path)
            daemon.process.wait(PATIENCE_S)
            slowest_s = max(slowest_s, time.monotonic() - began_s)
            with database.opened(site.data) as connection:
                damaged += connection.execute("PRAGMA integrity_check").fetchall() != [("ok",)]
            daemon.start()
            while isinstance(daemon.fetch(1)[-1], Gap):
                pass
    places = [(event.epoch, event.seq) for event in daemon.heard if not isinstance(event, Gap)]
    gaps, reused = len(daemon.heard) - len(places), len(places) - len(set(places))
    figures = {"swaps": count, "stopped_within_s": round(slowest_s, 1), "damaged": damaged, "gaps": gaps}
    return {**figures, "seq_reused": reused}, not (damaged or reused) and gaps >= count


def forget(site: Site) -> Result:
    """One event in ten names Ada, and another Bob."""
    size, where = round(1_000_000 * site.scale), {"camera": "door", "pts": 0, "track": "t" * 26, "box": (0, 0, 1, 1)}
    with database.opened(site.data) as connection:
        ada, bob = Gallery(connection).people()
        ids = [ada.person_id, bob.person_id, *(f"{number:026}" for number in range(8))]
        evidence = {"score": 0.7, "visible": 1, "coverage": 1, "frames": 1, "person": ""}
        events = [IdentityRecognized(**where, **evidence, person_id=one) for one in ids] * 1000
        journal.start_epoch(connection)
        for _ in range(size // len(events)):
            with transaction(connection):
                journal.write(connection, journal.stamped(events, journal.head(connection)))
    seconds = {}
    for command in (("check",), ("backup", site.folder / "saved.db"), ("forget", "Ada")):
        began_s = time.monotonic()
        faceocc(*command, "--data", site.data, check=True)
        seconds[f"{command[0]}_s"] = round(time.monotonic() - began_s, 1)
    traces = (site.data / database.FILE_NAME).read_bytes().count(ada.person_id.encode()) - 2  # the audit log's two
    return {"events": size, **seconds, "traces": traces}, not traces
