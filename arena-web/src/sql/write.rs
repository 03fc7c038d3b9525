//! The store's locks and writes: one statement for each kind of record, however many there are.
//!
//! `WHERE true` lets SQLite tell an upsert's `ON` from a join's.

use arena_core::store::{Changes, Lock, Parcel, Result, Transaction, async_trait};
use arena_core::{Answer, Attempt, Posting, Quote, Run, RunId};
use serde::Serialize;

use super::database::Engine;
use super::{CHUNK, ListPart, Session, damaged, failure};

/// Bounds the memory that one statement's parameter takes.
const MOST_ROWS: usize = 256;

const RETIRE_LISTS: &str = "DELETE FROM list_chunks WHERE run_id IN (SELECT CAST(value->>0 AS BIGINT) FROM {rows})";

const RETIRE_QUOTES: &str = "DELETE FROM quotes WHERE id IN (SELECT CAST(value->>0 AS BIGINT) FROM {rows})";

const QUOTES: &str = "
    INSERT INTO quotes (id, run_id, user_id, started, created_at, keep_until, sealed)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT), CAST(value->>3 AS BIGINT),
           CAST(value->>4 AS BIGINT), CAST(value->>5 AS BIGINT), value->>6
    FROM {rows} WHERE true
    ON CONFLICT (id) DO UPDATE SET started = excluded.started, sealed = excluded.sealed";

const LIST_CHUNKS: &str = "
    INSERT INTO list_chunks (run_id, part, chunk, sealed) VALUES ($1, $2, $3, $4)";

const RUNS: &str = "
    INSERT INTO runs (id, user_id, team_id, running, created_at, keep_until, sealed, family)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT), CAST(value->>3 AS BIGINT),
           CAST(value->>4 AS BIGINT), CAST(value->>5 AS BIGINT), value->>6, value->>7
    FROM {rows} WHERE true
    ON CONFLICT (id) DO UPDATE SET running = excluded.running, keep_until = excluded.keep_until, sealed = excluded.sealed";

const TRAILS: &str = "
    INSERT INTO trails (run_id, subject, trail)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), value->>2 FROM {rows} WHERE true
    ON CONFLICT (run_id, subject) DO UPDATE SET trail = excluded.trail";

const ATTEMPTS: &str = "
    INSERT INTO attempts (run_id, subject, slot, quote_id, process_id, started_at, estimate, hold,
                          status, cost, charge, duration_ms, upstream_status, sealed)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT), CAST(value->>3 AS BIGINT),
           CAST(value->>4 AS BIGINT), CAST(value->>5 AS BIGINT), CAST(value->>6 AS BIGINT), CAST(value->>7 AS BIGINT),
           value->>8, CAST(value->>9 AS BIGINT), CAST(value->>10 AS BIGINT), CAST(value->>11 AS BIGINT),
           CAST(value->>12 AS BIGINT), value->>13
    FROM {rows} WHERE true
    ON CONFLICT (run_id, subject, slot) DO UPDATE SET
        quote_id = excluded.quote_id, process_id = excluded.process_id, started_at = excluded.started_at,
        estimate = excluded.estimate, hold = excluded.hold,
        status = excluded.status, cost = excluded.cost, charge = excluded.charge, duration_ms = excluded.duration_ms,
        upstream_status = excluded.upstream_status, sealed = excluded.sealed";

const ACCOUNTS: &str = "
    INSERT INTO accounts (team_id, balance, held, postings)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT), CAST(value->>3 AS BIGINT)
    FROM {rows} WHERE true
    ON CONFLICT (team_id) DO UPDATE SET balance = excluded.balance, held = excluded.held, postings = excluded.postings";

const KEYRINGS: &str = "
    INSERT INTO keyrings (team_id, sealed) SELECT CAST(value->>0 AS BIGINT), value->>1 FROM {rows} WHERE true
    ON CONFLICT (team_id) DO UPDATE SET sealed = excluded.sealed";

const POSTINGS: &str = "
    INSERT INTO postings (team_id, number, posted_at, movement, amount, run_id, subject, slot)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT), value->>3,
           CAST(value->>4 AS BIGINT), CAST(value->>5 AS BIGINT), CAST(value->>6 AS BIGINT), CAST(value->>7 AS BIGINT)
    FROM {rows}";

const JUDGE_CALLS: &str = "
    INSERT INTO judge_calls (user_id, day, calls)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT) FROM {rows} WHERE true
    ON CONFLICT (user_id) DO UPDATE SET day = excluded.day, calls = excluded.calls";

const LEASES: &str = "
    INSERT INTO leases (process_id, expires_at)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT) FROM {rows} WHERE true
    ON CONFLICT (process_id) DO UPDATE SET expires_at = excluded.expires_at";

const RETIRE_MEMOS: &str = "DELETE FROM memos WHERE name IN (SELECT value->>0 FROM {rows})";

const MEMOS: &str = "
    INSERT INTO memos (name, sealed) SELECT value->>0, value->>1 FROM {rows} WHERE true
    ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed";

const RETIRE_PARCELS: &str = "
    DELETE FROM parcels WHERE (shelf, keep_until, id) IN
    (SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT) FROM {rows})";

const PARCELS: &str = "
    INSERT INTO parcels (shelf, keep_until, id, observations)
    SELECT CAST(value->>0 AS BIGINT), CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT), value->>3 FROM {rows}";

const ERASE_TEAM: [&str; 4] = [
    "UPDATE runs SET keep_until = 0, running = 0 WHERE team_id = $1",
    "DELETE FROM postings WHERE team_id = $1",
    "DELETE FROM accounts WHERE team_id = $1",
    "DELETE FROM keyrings WHERE team_id = $1",
];

#[async_trait]
impl Transaction for Session {
    async fn lock(&mut self, locks: &[Lock]) -> Result<()> {
        // SQLite has one writer at a time, which this transaction became when it began.
        if self.engine == Engine::Postgres {
            for lock in locks {
                // Advisory locks are one namespace for the whole database, so each kind gets its own range.
                let number = match lock {
                    Lock::User(user) => user.0 ^ i64::from_be_bytes(*b"arena:u\0"),
                    Lock::Team(team) => team.0 ^ i64::from_be_bytes(*b"Arena:t\0"),
                    Lock::JudgeCalls => i64::from_be_bytes(*b"arena:jc"),
                    Lock::Insights => i64::from_be_bytes(*b"arena:in"),
                };
                self.fetch(sqlx::query("SELECT 1 FROM pg_advisory_xact_lock($1)").bind(number)).await?;
            }
        }
        Ok(())
    }

    async fn commit(mut self: Box<Self>, changes: Changes) -> Result<()> {
        let key = self.key.clone();
        let quote = |quote: &Quote| {
            let (created_at, keep_until) = (quote.created_at.as_microsecond(), quote.keep_until().as_microsecond());
            Ok((
                quote.id.0,
                quote.run.0,
                quote.caller.user.0,
                u8::from(quote.started),
                created_at,
                keep_until,
                key.seal(quote)?,
            ))
        };
        let run = |run: &Run| {
            let (created_at, keep_until) = (run.created_at.as_microsecond(), run.keep_until.as_microsecond());
            Ok((
                run.id.0,
                run.caller.user.0,
                run.caller.team.0,
                u8::from(run.is_running()),
                created_at,
                keep_until,
                key.seal(run)?,
                if run.plan.is_call() { super::CALL } else { run.plan.task.family().name() },
            ))
        };
        let attempt = |it: &Attempt| {
            let sealed = (it.answer != Answer::default()).then(|| key.seal(&it.answer)).transpose()?;
            let (run, cell, started_at) = (it.run.0, it.cell, it.started_at.as_microsecond());
            Ok((
                run,
                cell.subject,
                cell.slot,
                it.quote.0,
                it.process.0,
                started_at,
                it.estimate,
                it.hold,
                it.status,
                it.cost,
                it.charge,
                it.duration_ms,
                it.upstream_status,
                sealed,
            ))
        };
        let posting = |it: &Posting| {
            let (run, cell) = it.attempt.map(|(run, cell)| (run.0, cell)).unzip();
            let (subject, slot) = cell.map(|cell| (cell.subject, cell.slot)).unzip();
            Ok((it.team.0, it.number, it.at.as_microsecond(), it.movement, it.amount, run, subject, slot))
        };

        self.write(RETIRE_LISTS, &changes.retired_quotes, |id| Ok([id.0])).await?;
        self.write(RETIRE_QUOTES, &changes.retired_quotes, |id| Ok([id.0])).await?;
        self.write(QUOTES, &changes.quotes, quote).await?;
        for (run, entries) in &changes.lists {
            self.write_list(*run, ListPart::Entries, entries).await?;
        }
        for (run, lines) in &changes.sheets {
            self.write_list(*run, ListPart::Lines, lines).await?;
        }
        for (run, files) in &changes.attachments {
            self.write_list(*run, ListPart::Attachments, files).await?;
        }
        self.write(RUNS, &changes.runs, run).await?;
        self.write(TRAILS, &changes.trails, |(run, subject, trail)| {
            Ok((run.0, *subject, serde_json::to_string(trail).map_err(damaged)?))
        })
        .await?;
        self.write(ATTEMPTS, &changes.attempts, attempt).await?;
        self.write(ACCOUNTS, &changes.accounts, |it| Ok((it.team.0, it.balance, it.held, it.postings))).await?;
        self.write(KEYRINGS, &changes.keyrings, |keyring| Ok((keyring.team.0, key.seal(keyring)?))).await?;
        self.write(POSTINGS, &changes.postings, posting).await?;
        self.write(JUDGE_CALLS, &changes.judge_calls, |it| Ok((it.user.0, it.day, it.calls))).await?;
        self.write(LEASES, &changes.leases, |lease| Ok((lease.process.0, lease.expires_at.as_microsecond()))).await?;
        self.write(RETIRE_MEMOS, &changes.retired_memos, |name| Ok([name])).await?;
        self.write(MEMOS, &changes.memos, |memo| Ok((&memo.name, key.seal(&memo.text)?))).await?;
        self.write(RETIRE_PARCELS, &changes.retired_parcels, |it| {
            Ok((it.shelf, it.keep_until.as_microsecond(), it.id))
        })
        .await?;
        self.write(PARCELS, &changes.parcels, |Parcel { place, text }| {
            Ok((place.shelf, place.keep_until.as_microsecond(), place.id, text))
        })
        .await?;
        for (team, statement) in changes.erased_teams.iter().flat_map(|team| ERASE_TEAM.map(|it| (team, it))) {
            self.fetch(sqlx::query(statement).bind(team.0)).await?;
        }
        self.transaction.commit().await.map_err(failure)
    }
}

impl Session {
    /// A chunk is large enough to be worth a statement of its own.
    async fn write_list<T: Serialize + Sync>(&mut self, run: RunId, part: ListPart, items: &[T]) -> Result<()> {
        for (chunk, items) in (0_i64..).zip(items.chunks(CHUNK as usize)) {
            self.fetch(sqlx::query(LIST_CHUNKS).bind(run.0).bind(part as i64).bind(chunk).bind(self.key.seal(items)?))
                .await?;
        }
        Ok(())
    }

    async fn write<'a, T, R: Serialize>(
        &mut self,
        sql: &'static str,
        records: &'a [T],
        row: impl Fn(&'a T) -> Result<R>,
    ) -> Result<()> {
        for records in records.chunks(MOST_ROWS) {
            let statement = self.over(sql, &records.iter().map(&row).collect::<Result<Vec<_>>>()?)?;
            statement.execute(&mut *self.transaction).await.map_err(failure)?;
        }
        Ok(())
    }
}
