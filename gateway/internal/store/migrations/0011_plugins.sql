-- What plugins keep through sdk.Store.
CREATE TABLE app_items (
    app        TEXT NOT NULL,  -- in lower case
    item_key   BYTEA NOT NULL, -- bytes, so that both engines order keys alike
    version    BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    expires_ms BIGINT,
    label      BYTEA,
    content    BYTEA,
    PRIMARY KEY (app, item_key)
);
CREATE INDEX app_items_by_expiry ON app_items (expires_ms) WHERE expires_ms IS NOT NULL;

-- The keys with which plugins started runs.
CREATE TABLE run_keys (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    digest TEXT NOT NULL UNIQUE
);
