-- Every call writes a row, so the table has no index but its key, in whose
-- order rows arrive, are read and are pruned.
CREATE TABLE audit (
    time_us     BIGINT NOT NULL,
    id          TEXT NOT NULL,
    user_name   TEXT NOT NULL,
    agent       TEXT NOT NULL,
    app         TEXT NOT NULL,
    action      TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    read_only   BOOLEAN NOT NULL,
    status      BIGINT NOT NULL,
    duration_us BIGINT NOT NULL,
    key_id      TEXT,
    tool        TEXT,
    parent      TEXT,
    trace_id    TEXT,
    user_input  TEXT,
    reasoning   TEXT,
    context     TEXT,
    arguments   TEXT,
    result      TEXT,
    PRIMARY KEY (time_us, id)
) WITHOUT ROWID;
