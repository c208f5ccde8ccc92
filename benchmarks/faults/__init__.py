"""Holds the daemon to its promises under faults, with real processes and a real RTSP server."""
