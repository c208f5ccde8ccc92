-- `secure_delete` zeroes a deleted row, but not the stale copies that SQLite leaves when it moves rows between leaf
-- pages. Overflow pages never move. So each picture and feature follows a page of `padding`, which keeps it out of
-- the leaf, and `people` is written afresh whenever someone is erased.

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    enrolled TEXT NOT NULL
);

-- An aligned crop, never the whole photo.
CREATE TABLE photos (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL,
    digest TEXT NOT NULL,  -- SHA-256 of the file that it came from
    added TEXT NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(4096)),
    crop BLOB NOT NULL  -- PNG
);
CREATE INDEX photos_by_person ON photos (person_id, id, digest);
CREATE INDEX photos_by_digest ON photos (digest);

-- A cache: what each encoder makes of each crop.
CREATE TABLE features (
    photo_id TEXT NOT NULL REFERENCES photos (id) ON DELETE CASCADE,
    encoder TEXT NOT NULL,
    shape TEXT NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(4096)),
    data BLOB NOT NULL,  -- little-endian float32
    PRIMARY KEY (photo_id, encoder)
);

-- Every change to the gallery. It holds no name and is never pruned.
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
    padding BLOB NOT NULL DEFAULT (zeroblob(4096)),
    picture BLOB NOT NULL  -- JPEG
);
CREATE INDEX snapshots_by_person ON snapshots (person_id);
CREATE INDEX snapshots_by_time ON snapshots (taken);
