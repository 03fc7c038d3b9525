-- The arena that a run belongs to, so that each has its own history.
ALTER TABLE runs ADD COLUMN family TEXT NOT NULL DEFAULT 'enrich';
CREATE INDEX runs_by_family ON runs (user_id, family, created_at, id);

-- Each user's calls to judges on the last day that they had any, in days since 1970.
CREATE TABLE judge_calls (
    user_id BIGINT PRIMARY KEY,
    day     BIGINT NOT NULL,
    calls   BIGINT NOT NULL
);
