"""From photos and videos to enrolled people."""
