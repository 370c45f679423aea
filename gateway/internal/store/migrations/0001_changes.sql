CREATE TABLE changes (
    topic TEXT PRIMARY KEY,
    stamp BIGINT NOT NULL
);
