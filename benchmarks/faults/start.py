"""How soon the daemon is ready, and the memory that each further 1080p camera takes."""

import time
from statistics import median

from benchmarks.faults.site import Result, Site
from harness.servers import Daemon, MediaServer


def measure(site: Site) -> Result:
    ready_s, memory_mb = [], {}
    with MediaServer(site.folder) as server:
        url = server.publish("door", site.full_hd())
        for count in (1, 1, 1, 1, 1, 4):
            began_s = time.monotonic()
            with Daemon(site.folder, {f"door{number}": url for number in range(count)}) as daemon:
                ready_s.append(time.monotonic() - began_s)
                if count not in memory_mb:
                    time.sleep(25)  # everyone in the clip passes twice
                    memory_mb[count] = sum(process.memory_full_info().pss for process in daemon.family()) / 1e6
                daemon.stop()
    each_mb = (memory_mb[4] - memory_mb[1]) / 3
    figures = {"ready_s": round(median(ready_s[:-1]), 2), "ready_with_four_s": round(ready_s[-1], 2)}
    figures |= {"pss_with_one_camera_mb": round(memory_mb[1]), "pss_each_further_mb": round(each_mb)}
    return figures, max(figures["ready_s"], ready_s[-1]) <= 3 and each_mb <= 150
