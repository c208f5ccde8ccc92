"""Measurements that take too long for the tests. Each runs as `python -m benchmarks.NAME`."""

from faceocc_stream.cli import use_one_thread

use_one_thread()
