-- What a search of agents' runs reads, in one narrow table.
CREATE TABLE monitored_runs (
    run_id    TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    agent     TEXT NOT NULL, -- in lower case
    version   TEXT NOT NULL, -- the number of a save, or the start of a file's digest
    user_name TEXT NOT NULL,
    source    TEXT NOT NULL,
    ending    TEXT NOT NULL, -- the status with which it last ended, or empty
    words     TEXT NOT NULL  -- those of its inputs, as in "l:ate i:nvoice "
) WITHOUT ROWID;
-- An index by agent would make the search of a busy one three times slower than a scan.
CREATE INDEX monitored_runs_by_user ON monitored_runs (user_name, run_id);

CREATE TABLE monitored_words (
    word   TEXT NOT NULL,
    run_id TEXT NOT NULL REFERENCES monitored_runs (run_id) ON DELETE CASCADE,
    PRIMARY KEY (word, run_id)
) WITHOUT ROWID;
CREATE INDEX monitored_words_by_run ON monitored_words (run_id);

CREATE TABLE ratings (
    run_id   TEXT NOT NULL REFERENCES monitored_runs (run_id) ON DELETE CASCADE,
    call_id  TEXT NOT NULL, -- empty for the run as a whole
    by_model BOOLEAN NOT NULL,
    rater    TEXT NOT NULL, -- a user, or the grader's model
    up       BOOLEAN NOT NULL,
    comment  TEXT NOT NULL,
    rated_ms BIGINT NOT NULL,
    -- These repeat the run's, so that accuracy takes no join.
    agent    TEXT NOT NULL,
    version  TEXT NOT NULL,
    PRIMARY KEY (run_id, call_id, by_model, rater)
);
CREATE INDEX ratings_by_version ON ratings (agent, version);

CREATE TABLE evaluations (
    id         TEXT PRIMARY KEY, -- a version 7 UUID, so in order of time
    agent      TEXT NOT NULL,
    version    TEXT NOT NULL,
    started_by TEXT NOT NULL,
    started_ms BIGINT NOT NULL,
    seen_ms    BIGINT NOT NULL, -- the heartbeat of the process that carries it out
    status     TEXT NOT NULL
);
CREATE INDEX evaluations_by_agent ON evaluations (agent, id);

CREATE TABLE evaluation_cases (
    evaluation_id TEXT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    position      BIGINT NOT NULL,
    run_id        TEXT REFERENCES runs (id) ON DELETE CASCADE,
    result        BYTEA NOT NULL,
    PRIMARY KEY (evaluation_id, position)
);
CREATE INDEX evaluation_cases_by_run ON evaluation_cases (run_id);
