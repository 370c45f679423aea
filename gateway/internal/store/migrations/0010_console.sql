-- Sessions of the console, and the one-time links that begin one.
CREATE TABLE console_passes (
    hash       BYTEA PRIMARY KEY,
    kind       TEXT NOT NULL,
    user_name  TEXT NOT NULL,
    caller     TEXT NOT NULL,
    seal       BYTEA NOT NULL,
    expires_us BIGINT NOT NULL
);
CREATE INDEX console_passes_by_user ON console_passes (user_name, kind, expires_us);
