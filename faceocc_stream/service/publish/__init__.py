"""Numbers events, writes them to the journal, and sends them to subscribers."""
