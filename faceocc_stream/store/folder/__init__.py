"""What is kept beside the database, and read around SQLite: the daemon's lock and notes, and the file's own bytes."""
