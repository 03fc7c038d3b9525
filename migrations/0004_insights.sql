-- Small records by name: the leaderboards, the collector's cursor, the key of request hashes.
CREATE TABLE memos (
    name   TEXT PRIMARY KEY,
    sealed TEXT NOT NULL
);

-- Observations of calls, as JSON. They hold no content.
CREATE TABLE parcels (
    shelf        BIGINT NOT NULL,
    keep_until   BIGINT NOT NULL,
    id           BIGINT NOT NULL,
    observations TEXT NOT NULL,
    PRIMARY KEY (shelf, keep_until, id)
);
