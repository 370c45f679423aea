-- The run that waits for this one, if any.
ALTER TABLE runs ADD COLUMN parent_id TEXT;
CREATE INDEX runs_by_parent ON runs (parent_id) WHERE parent_id IS NOT NULL;

-- Those of the runs that are an agent's.
CREATE TABLE agent_runs (
    run_id     TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    source     TEXT NOT NULL,
    session_id TEXT,          -- of a chat: the id of its first run
    opening    BYTEA NOT NULL -- the agent's version, the message and the inputs
);
CREATE INDEX agent_runs_by_session ON agent_runs (session_id, run_id) WHERE session_id IS NOT NULL;

-- A row for each answer of the model, and for each tool call that has ended.
CREATE TABLE agent_entries (
    run_id        TEXT NOT NULL REFERENCES agent_runs (run_id) ON DELETE CASCADE,
    step          BIGINT NOT NULL, -- from 1
    position      BIGINT NOT NULL, -- 0 for the answer, and from 1 for the calls that it asks for
    tool_calls    BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    entry         BYTEA NOT NULL,
    PRIMARY KEY (run_id, step, position)
);
