CREATE TABLE runs (
    id          TEXT PRIMARY KEY, -- a version 7 UUID, so in order of time
    workflow_id TEXT NOT NULL,    -- empty for a held call
    agent       TEXT NOT NULL,
    user_name   TEXT NOT NULL,
    status      TEXT NOT NULL,
    leg         BIGINT NOT NULL,
    -- The next five are for finding runs, and follow from status and state.
    asked       BOOLEAN NOT NULL, -- it has asked for an approval
    held_call   TEXT,             -- the digest of a held call that has not ended
    needs_app   TEXT,             -- the app whose credential it waits for
    due_ms      BIGINT,           -- when its first approval expires
    ended_ms    BIGINT,
    state       BYTEA NOT NULL
);
CREATE INDEX runs_by_status ON runs (status, id);
CREATE INDEX runs_by_user ON runs (user_name, id);
CREATE UNIQUE INDEX runs_by_held_call ON runs (held_call) WHERE held_call IS NOT NULL;
CREATE INDEX runs_by_need ON runs (needs_app, user_name) WHERE needs_app IS NOT NULL;
CREATE INDEX runs_by_due ON runs (due_ms) WHERE due_ms IS NOT NULL;
CREATE INDEX runs_by_end ON runs (ended_ms) WHERE ended_ms IS NOT NULL;

-- What is too large to read for a list.
CREATE TABLE run_data (
    run_id  TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    result  BYTEA,
    plan    BYTEA NOT NULL,
    journal BYTEA
);

-- A row is committed before its write is sent, and gets its outcome afterwards.
CREATE TABLE run_writes (
    run_id  TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    step    TEXT NOT NULL,
    digest  TEXT NOT NULL,
    keyed   BOOLEAN NOT NULL,
    outcome BYTEA,
    PRIMARY KEY (run_id, step)
);

-- The heartbeats of the replicas that execute runs.
CREATE TABLE run_executors (
    id      TEXT PRIMARY KEY,
    seen_ms BIGINT NOT NULL
);
