CREATE TABLE results (
    id         TEXT PRIMARY KEY,
    owner      BYTEA NOT NULL,
    expires_us BIGINT NOT NULL,
    size       BIGINT NOT NULL,
    body       BYTEA NOT NULL -- compressed with Snappy
);
CREATE INDEX results_by_expiry ON results (expires_us, owner, size, id);
