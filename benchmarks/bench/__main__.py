"""Times scenes, stages, commands and the daemon. It wants an otherwise idle machine for about a quarter of an hour."""

from benchmarks.bench.cameras import cameras
from benchmarks.bench.commands import commands, scenes
from benchmarks.bench.stages import growth, stages
from benchmarks.yardstick import benchmark

if __name__ == "__main__":
    benchmark({part.__name__: part for part in (scenes, commands, stages, growth, cameras)}, __doc__)()
