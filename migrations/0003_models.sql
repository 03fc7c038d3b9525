-- Public links to comparisons. Each holds a copy, so that it shows only what its owner chose to share.
CREATE TABLE shares (
    id         TEXT PRIMARY KEY,
    run_id     BIGINT NOT NULL UNIQUE REFERENCES runs (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    views      BIGINT NOT NULL,
    sealed     TEXT NOT NULL
);

-- Files that wait for a prompt. A run keeps its own copy, as part 2 of `list_chunks`.
CREATE TABLE uploads (
    id         TEXT PRIMARY KEY,
    user_id    BIGINT NOT NULL,
    keep_until BIGINT NOT NULL,
    sealed     TEXT NOT NULL
);
CREATE INDEX uploads_by_user ON uploads (user_id, keep_until);
