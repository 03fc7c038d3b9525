-- One schema for SQLite and PostgreSQL. Times are microseconds since 1970, amounts are
-- micro-dollars, and every column named `sealed` is a Fernet token around JSON.

CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE users (
    id         BIGINT PRIMARY KEY,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE teams (
    id         BIGINT PRIMARY KEY,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE memberships (
    team_id BIGINT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    user_id BIGINT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    role    TEXT NOT NULL,
    PRIMARY KEY (team_id, user_id)
);

-- API tokens, sessions and sign-in links, by the SHA-256 of their secret.
CREATE TABLE credentials (
    hash       TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    team_id    BIGINT NOT NULL,
    user_id    BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    FOREIGN KEY (team_id, user_id) REFERENCES memberships (team_id, user_id) ON DELETE CASCADE
);

-- The tables below refer to no user or team, so that a service with its own accounts can use them.

CREATE TABLE quotes (
    id         BIGINT PRIMARY KEY,
    run_id     BIGINT NOT NULL,
    user_id    BIGINT NOT NULL,
    started    BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    keep_until BIGINT NOT NULL,
    sealed     TEXT NOT NULL
);
CREATE INDEX quotes_by_run ON quotes (run_id);
CREATE INDEX unstarted_quotes ON quotes (user_id, created_at, id) WHERE started = 0;

-- Part 0 is a list's entries, and part 1 the rows of the file that it came from.
CREATE TABLE list_chunks (
    run_id BIGINT NOT NULL,
    part   BIGINT NOT NULL,
    chunk  BIGINT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (run_id, part, chunk)
);

CREATE TABLE runs (
    id         BIGINT PRIMARY KEY,
    user_id    BIGINT NOT NULL,
    team_id    BIGINT NOT NULL,
    running    BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    keep_until BIGINT NOT NULL,
    sealed     TEXT NOT NULL
);
CREATE INDEX runs_by_user ON runs (user_id, created_at, id);
CREATE INDEX runs_by_expiry ON runs (keep_until, id);
CREATE INDEX running_runs ON runs (user_id) WHERE running = 1;

CREATE TABLE trails (
    run_id  BIGINT NOT NULL,
    subject BIGINT NOT NULL,
    trail   TEXT NOT NULL,
    PRIMARY KEY (run_id, subject)
);

CREATE TABLE attempts (
    run_id          BIGINT NOT NULL,
    subject         BIGINT NOT NULL,
    slot            BIGINT NOT NULL,
    quote_id        BIGINT NOT NULL,
    process_id      BIGINT NOT NULL,
    started_at      BIGINT NOT NULL,
    estimate        BIGINT NOT NULL,
    hold            BIGINT NOT NULL,
    status          TEXT NOT NULL,
    cost            BIGINT,
    charge          BIGINT NOT NULL,
    duration_ms     BIGINT,
    upstream_status BIGINT,
    sealed          TEXT,
    PRIMARY KEY (run_id, subject, slot)
);
CREATE INDEX attempts_in_flight ON attempts (run_id) WHERE status = 'running';

CREATE TABLE accounts (
    team_id  BIGINT PRIMARY KEY,
    balance  BIGINT NOT NULL,
    held     BIGINT NOT NULL,
    postings BIGINT NOT NULL
);

CREATE TABLE keyrings (
    team_id BIGINT PRIMARY KEY,
    sealed  TEXT NOT NULL
);

CREATE TABLE postings (
    team_id   BIGINT NOT NULL,
    number    BIGINT NOT NULL,
    posted_at BIGINT NOT NULL,
    movement  TEXT NOT NULL,
    amount    BIGINT NOT NULL,
    run_id    BIGINT,
    subject   BIGINT,
    slot      BIGINT,
    PRIMARY KEY (team_id, number)
);

CREATE TABLE leases (
    process_id BIGINT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
