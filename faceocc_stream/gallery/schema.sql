CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    enrolled TEXT NOT NULL,
    revision INTEGER NOT NULL  -- the audit log's row for the last change to this person
);
CREATE INDEX people_by_revision ON people (revision);

-- An aligned crop, never the whole photo.
CREATE TABLE photos (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    digest TEXT NOT NULL,  -- SHA-256 of the file that it came from
    added TEXT NOT NULL,
    crop BLOB NOT NULL  -- PNG
);
CREATE INDEX photos_by_person ON photos (person_id);
CREATE INDEX photos_by_digest ON photos (digest);

-- A cache: what each encoder makes of each crop.
CREATE TABLE features (
    photo_id TEXT NOT NULL REFERENCES photos (id) ON DELETE CASCADE,
    encoder TEXT NOT NULL,
    shape TEXT NOT NULL,
    data BLOB NOT NULL,  -- little-endian float32
    PRIMARY KEY (photo_id, encoder)
);

-- It holds no name and is never pruned: a restore reads from it who was forgotten.
CREATE TABLE audit (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    action TEXT NOT NULL,
    person_id TEXT NOT NULL,
    actor TEXT NOT NULL
);

-- Pictures of tracks, kept only where the operator has asked for them.
CREATE TABLE snapshots (
    track TEXT PRIMARY KEY,
    person_id TEXT,
    taken REAL NOT NULL,  -- Unix time
    picture BLOB NOT NULL  -- JPEG
);
CREATE INDEX snapshots_by_person ON snapshots (person_id);
CREATE INDEX snapshots_by_time ON snapshots (taken);
