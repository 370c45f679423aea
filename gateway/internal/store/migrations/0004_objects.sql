CREATE TABLE objects (
    kind       TEXT NOT NULL,
    id         TEXT NOT NULL,
    name_key   TEXT NOT NULL, -- the name in lower case
    agent      TEXT NOT NULL,
    shared     BOOLEAN NOT NULL,
    disabled   BOOLEAN NOT NULL,
    created_by TEXT NOT NULL,
    created_us BIGINT NOT NULL,
    updated_us BIGINT NOT NULL,
    -- A row of version 0 has no body: it disables the file or built-in object with its id.
    version    BIGINT NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX objects_by_name ON objects (kind, name_key);

CREATE TABLE object_versions (
    kind     TEXT NOT NULL,
    id       TEXT NOT NULL,
    version  BIGINT NOT NULL,
    saved_by TEXT NOT NULL,
    saved_us BIGINT NOT NULL,
    body     BYTEA NOT NULL,
    PRIMARY KEY (kind, id, version)
);

-- The latest changes, from which a replica catches up without reading every object.
CREATE TABLE object_changes (
    kind  TEXT NOT NULL,
    seq   BIGINT NOT NULL,
    stamp BIGINT NOT NULL, -- random, so that the same seq in a restored database is told apart
    id    TEXT NOT NULL,
    PRIMARY KEY (kind, seq)
);
