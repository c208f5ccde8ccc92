"""How soon a change to the gallery is on every machine, and how soon a lost machine's camera is watched elsewhere."""

import time

from benchmarks.faults.site import Result, Site
from harness import machines
from harness.servers import Daemon, MediaServer, faceocc, until


def measure(site: Site) -> Result:
    with machines.cluster(site.folder) as cluster, MediaServer(site.folder, host=machines.CAMERAS) as server:
        cluster.add("north", "south", "west")
        url = server.publish("door", site.clip)
        tied = {name: {"url": url, "machines": [name]} for name in cluster.machines}
        with Daemon(site.folder, tied, flags=["--ray", machines.ADDRESS], env=cluster.env) as daemon:

            def caught_up(revision: float) -> bool:
                return daemon.metric("gallery_held_revision") == len(tied) * revision

            revision = daemon.metric("gallery_revision")
            until(lambda: caught_up(revision), pause_s=0.2)
            faceocc("forget", "--data", site.data, "Bob", check=True)
            began_s = time.monotonic()
            until(lambda: caught_up(revision + 1), pause_s=0.1)
            figures = {"forgotten_everywhere_s": round(time.monotonic() - began_s, 1)}

            daemon.configure({"door": url})
            last = daemon.wait_for(camera="door", type="identity.recognized")
            for fault in ("kill", "cut_off"):
                machine, began_s = cluster.home(daemon, "door"), time.monotonic()
                getattr(machine, fault)()
                last = daemon.wait_for(camera="door", type="camera.up", after=last)
                figures[f"{fault}_until_watched_s"] = round(time.monotonic() - began_s, 1)
                last = daemon.wait_for(camera="door", type="identity.recognized", after=last)
            daemon.finish()
    return figures, figures["forgotten_everywhere_s"] <= 5 and max(figures.values()) <= 30
