"""Reads cameras, video files and photos."""
