-- The last row is the epoch in force. `last_seq` outlives the events that retention removes.
CREATE TABLE epochs (
    number INTEGER PRIMARY KEY,
    epoch TEXT NOT NULL UNIQUE,
    last_seq INTEGER NOT NULL
);

-- No name is stored here: it is read from `people`, so erasing a person leaves none behind.
CREATE TABLE events (
    place INTEGER PRIMARY KEY,  -- rises by the bytes that each row takes, which makes retention by size a range
    epoch INTEGER NOT NULL,  -- epochs.number
    seq INTEGER NOT NULL,
    type TEXT NOT NULL,
    time REAL NOT NULL,  -- Unix time
    camera TEXT NOT NULL,
    person_id TEXT,  -- empty once redacted
    body TEXT NOT NULL  -- the event as JSON, without `person` and `person_id`
);
CREATE UNIQUE INDEX events_in_order ON events (epoch, seq);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_camera ON events (camera);
CREATE INDEX events_by_person ON events (person_id) WHERE person_id IS NOT NULL;

-- The `track.ended` that each open track is owed, should the daemon die.
CREATE TABLE open_tracks (
    track TEXT PRIMARY KEY,
    person_id TEXT,
    body TEXT NOT NULL
);
