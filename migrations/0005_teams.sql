-- A user's verified address is in `sealed`, and is found by its keyed hash.
ALTER TABLE users ADD COLUMN email_hash TEXT;
ALTER TABLE users ADD COLUMN sealed TEXT;
CREATE UNIQUE INDEX users_by_email ON users (email_hash);

-- Random, and revoked when the membership ends.
ALTER TABLE memberships ADD COLUMN pass BIGINT NOT NULL DEFAULT 0;
CREATE INDEX memberships_by_user ON memberships (user_id);

ALTER TABLE credentials ADD COLUMN label TEXT NOT NULL DEFAULT '';
CREATE INDEX credentials_by_member ON credentials (team_id, user_id);
CREATE INDEX credentials_by_expiry ON credentials (expires_at);

CREATE INDEX runs_by_team ON runs (team_id);

CREATE TABLE invitations (
    id         BIGINT PRIMARY KEY,
    team_id    BIGINT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    email_hash TEXT NOT NULL,
    role       TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    sealed     TEXT NOT NULL,
    UNIQUE (team_id, email_hash)
);
CREATE INDEX invitations_by_email ON invitations (email_hash);

-- Sign-in codes that were sent by email.
CREATE TABLE challenges (
    id         TEXT PRIMARY KEY,
    tries      BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    sealed     TEXT NOT NULL
);

-- Rate limits, which every process shares.
CREATE TABLE counters (
    name       TEXT PRIMARY KEY,
    count      BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX counters_by_expiry ON counters (expires_at);

CREATE TABLE vendor_requests (
    id         BIGINT PRIMARY KEY,
    created_at BIGINT NOT NULL,
    sealed     TEXT NOT NULL
);
