"""A self-contained demonstration, on the ORL faces (AT&T Laboratories Cambridge)."""
