"""One camera's tracks: cutting their patches, following them, and judging who they are."""
