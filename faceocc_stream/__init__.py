"""Names enrolled people on camera, even when no single frame shows the whole face."""
