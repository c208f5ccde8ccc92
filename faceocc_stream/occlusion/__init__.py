"""Finding and recovering the hidden part of a face (Lin and Tang)."""
