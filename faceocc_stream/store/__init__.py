"""The database: the gallery, the journal, snapshots, backups and erasure."""
