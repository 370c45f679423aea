-- A deleted user keeps a row, so that the name is not handed to someone else.
CREATE TABLE users (
    folded     TEXT PRIMARY KEY, -- the name without letter case
    name       TEXT NOT NULL UNIQUE,
    status     TEXT NOT NULL,
    member_of  TEXT NOT NULL,    -- a JSON list, as are the other lists here
    approve    BOOLEAN NOT NULL,
    publish    BOOLEAN NOT NULL,
    admin      BOOLEAN NOT NULL,
    created_ms BIGINT NOT NULL,
    -- The account at the identity provider, and the groups in its newest token.
    issuer     TEXT NOT NULL,
    subject    TEXT NOT NULL,
    claimed    TEXT NOT NULL,
    claimed_ms BIGINT NOT NULL
);
CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject) WHERE subject <> '';

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    hash       BYTEA NOT NULL, -- SHA-256
    user_name  TEXT NOT NULL,
    label      TEXT NOT NULL,
    agents     TEXT NOT NULL,  -- null for all
    member_of  TEXT NOT NULL,
    approve    BOOLEAN NOT NULL,
    publish    BOOLEAN NOT NULL,
    admin      BOOLEAN NOT NULL,
    admin_key  BOOLEAN NOT NULL,
    created_ms BIGINT NOT NULL,
    expires_ms BIGINT NOT NULL, -- 0 for never
    revoked_ms BIGINT NOT NULL
);
CREATE INDEX api_keys_by_user ON api_keys (user_name);
