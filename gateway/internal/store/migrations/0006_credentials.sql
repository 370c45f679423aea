-- At most one row. It tells which secret key the sealed columns are under.
CREATE TABLE secret_key (
    salt     BYTEA PRIMARY KEY,
    proof    BYTEA NOT NULL,
    handover BYTEA -- during a rotation, this key under the one before
);

CREATE TABLE credentials (
    id           TEXT PRIMARY KEY, -- a digest of the app, the user and the destination
    app          TEXT NOT NULL,
    user_name    TEXT NOT NULL,    -- empty for a shared credential
    connected_us BIGINT NOT NULL,
    sealed       BYTEA NOT NULL
);
CREATE INDEX credentials_by_user ON credentials (user_name);

CREATE TABLE credential_links (
    id         TEXT PRIMARY KEY, -- a digest of the link's token
    credential TEXT NOT NULL,    -- the id that it will have in credentials
    app        TEXT NOT NULL,
    user_name  TEXT NOT NULL,
    expires_us BIGINT NOT NULL,
    state      TEXT,             -- a digest of the OAuth state, while a sign-in is under way
    sealed     BYTEA NOT NULL
);
CREATE INDEX credential_links_by_credential ON credential_links (credential);
CREATE INDEX credential_links_by_state ON credential_links (state);
CREATE INDEX credential_links_by_expiry ON credential_links (expires_us);
