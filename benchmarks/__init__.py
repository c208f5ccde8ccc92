"""Measurements that take too long for the tests. Each runs as `python -m benchmarks.NAME`."""
