"""The daemon: supervisor, workers, journal, publisher and metrics."""
