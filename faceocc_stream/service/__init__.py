"""The daemon's processes: a supervisor, its workers, and what passes between them."""
