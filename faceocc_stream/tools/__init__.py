"""What the commands that work on files and cameras do: scan, evaluate, check and render."""
