//! The store's reads.

use std::ops::Range;

use arena_core::chat::Attachment;
use arena_core::sheet::Line;
use arena_core::store::{Lease, Memo, Parcel, Place, Result, Snapshot, async_trait};
use arena_core::{
    Account, Attempt, Caller, Cell, Entry, Family, JudgeCalls, Keyring, Micros, Posting, ProcessId, Quote, QuoteId,
    Run, RunId, Subject, TeamId, Trail, UserId,
};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::{Any, AssertSqlSafe, Decode, Row, Type, query};

use super::{CHUNK, ListPart, Query, Session, damaged, failure};

fn get<'r, T: Decode<'r, Any> + Type<Any>>(row: &'r AnyRow, column: usize) -> Result<T> {
    row.try_get(column).map_err(failure)
}

fn narrow<T: TryFrom<i64, Error: ToString>>(row: &AnyRow, column: usize) -> Result<Option<T>> {
    get::<Option<i64>>(row, column)?.map(|number| number.try_into().map_err(damaged)).transpose()
}

fn time(row: &AnyRow, column: usize) -> Result<Timestamp> {
    Timestamp::from_microsecond(get(row, column)?).map_err(damaged)
}

/// An enum from the name of its variant.
fn named<T: DeserializeOwned>(row: &AnyRow, column: usize) -> Result<T> {
    serde_json::from_value(get::<String>(row, column)?.into()).map_err(damaged)
}

fn cell(row: &AnyRow, column: usize) -> Result<Cell> {
    Ok(Cell { subject: Subject(get(row, column)?), slot: narrow(row, column + 1)?.unwrap_or_default() })
}

fn trail(row: &AnyRow, column: usize) -> Result<Trail> {
    serde_json::from_str(get(row, column)?).map_err(damaged)
}

/// A left join makes both engines walk the keys and look each one up. It leaves a null row for each absent one.
fn found(rows: &[AnyRow]) -> impl Iterator<Item = &AnyRow> {
    rows.iter().filter(|row| !matches!(get::<Option<i64>>(row, 0), Ok(None)))
}

impl Session {
    async fn fetch_sealed<T: DeserializeOwned>(&mut self, query: Query) -> Result<Vec<T>> {
        self.fetch(query).await?.iter().map(|row| self.key.open(get(row, 0)?)).collect()
    }

    async fn fetch_list<T: DeserializeOwned>(
        &mut self,
        run: RunId,
        part: ListPart,
        positions: Range<u32>,
    ) -> Result<Vec<T>> {
        let sql = "SELECT sealed FROM list_chunks WHERE run_id = $1 AND part = $2 AND chunk >= $3 AND chunk < $4 ORDER BY chunk";
        let (first, end) = (i64::from(positions.start / CHUNK), i64::from(positions.end.div_ceil(CHUNK)));
        let chunks =
            self.fetch_sealed::<Vec<T>>(query(sql).bind(run.0).bind(part as i64).bind(first).bind(end)).await?;
        Ok(chunks.into_iter().flatten().skip((positions.start % CHUNK) as usize).take(positions.len()).collect())
    }

    async fn fetch_attempts(&mut self, query: Query) -> Result<Vec<Attempt>> {
        let rows = self.fetch(query).await?;
        let attempt = |row| {
            Ok(Attempt {
                run: RunId(get(row, 0)?),
                cell: cell(row, 1)?,
                quote: QuoteId(get(row, 3)?),
                process: ProcessId(get(row, 4)?),
                started_at: time(row, 5)?,
                estimate: Micros(get(row, 6)?),
                hold: Micros(get(row, 7)?),
                status: named(row, 8)?,
                cost: get::<Option<i64>>(row, 9)?.map(Micros),
                charge: Micros(get(row, 10)?),
                duration_ms: narrow(row, 11)?,
                upstream_status: narrow(row, 12)?,
                answer: get::<Option<&str>>(row, 13)?
                    .map(|sealed| self.key.open(sealed))
                    .transpose()?
                    .unwrap_or_default(),
            })
        };
        found(&rows).map(attempt).collect()
    }
}

#[async_trait]
impl Snapshot for Session {
    async fn quote(&mut self, id: QuoteId) -> Result<Option<Quote>> {
        Ok(self.fetch_sealed(query("SELECT sealed FROM quotes WHERE id = $1").bind(id.0)).await?.pop())
    }

    async fn unstarted_quotes(&mut self, user: UserId, skip: u32) -> Result<Vec<QuoteId>> {
        let sql = "SELECT id FROM quotes WHERE user_id = $1 AND started = 0 ORDER BY created_at DESC, id DESC LIMIT $2 OFFSET $3";
        let rows = self.fetch(query(sql).bind(user.0).bind(i64::from(u32::MAX)).bind(i64::from(skip))).await?;
        rows.iter().map(|row| get(row, 0).map(QuoteId)).collect()
    }

    async fn entries(&mut self, run: RunId, positions: Range<u32>) -> Result<Vec<Entry>> {
        self.fetch_list(run, ListPart::Entries, positions).await
    }

    async fn lines(&mut self, run: RunId, positions: Range<u32>) -> Result<Vec<Line>> {
        self.fetch_list(run, ListPart::Lines, positions).await
    }

    async fn attachments(&mut self, run: RunId) -> Result<Vec<Attachment>> {
        self.fetch_list(run, ListPart::Attachments, 0..CHUNK).await
    }

    async fn runs(&mut self, ids: &[RunId]) -> Result<Vec<Run>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT sealed FROM runs WHERE id IN (SELECT CAST(value->>0 AS BIGINT) FROM {rows})";
        self.fetch_sealed(self.over(sql, &ids.iter().map(|id| [id.0]).collect::<Vec<_>>())?).await
    }

    async fn running(&mut self, user: Option<UserId>) -> Result<Vec<Run>> {
        let running = match user {
            Some(user) => query("SELECT sealed FROM runs WHERE running = 1 AND user_id = $1").bind(user.0),
            None => query("SELECT sealed FROM runs WHERE running = 1"),
        };
        self.fetch_sealed(running).await
    }

    async fn history(
        &mut self,
        caller: Caller,
        family: Option<Family>,
        now: Timestamp,
        before: Option<&Run>,
        limit: u32,
    ) -> Result<Vec<Run>> {
        let (created_at, id) = before.map_or((i64::MAX, 0), |run| (run.created_at.as_microsecond(), run.id.0));
        // Two statements, so that each can use its own index.
        let sql = format!(
            "SELECT sealed FROM runs WHERE user_id = $1 AND team_id = $2 AND keep_until > $3 AND (created_at, id) < ($4, $5)
             AND family {} $7 ORDER BY created_at DESC, id DESC LIMIT $6",
            if family.is_some() { "=" } else { "<>" }
        );
        let runs = query(AssertSqlSafe(sql)).bind(caller.user.0).bind(caller.team.0).bind(now.as_microsecond());
        self.fetch_sealed(
            runs.bind(created_at).bind(id).bind(i64::from(limit)).bind(family.map_or(super::CALL, Family::name)),
        )
        .await
    }

    async fn starts_since(&mut self, user: UserId, since: Timestamp) -> Result<u32> {
        let count = query(
            "SELECT COUNT(*) FROM runs WHERE user_id = $1 AND family IN ('enrich', 'web', 'model') AND created_at > $2",
        );
        let row =
            count.bind(user.0).bind(since.as_microsecond()).fetch_one(&mut *self.transaction).await.map_err(failure)?;
        Ok(narrow(&row, 0)?.unwrap_or_default())
    }

    async fn trails(&mut self, keys: &[(RunId, Subject)]) -> Result<Vec<(RunId, Subject, Trail)>> {
        let sql = "SELECT run_id, subject, trail FROM {rows}
                   LEFT JOIN trails ON run_id = CAST(value->>0 AS BIGINT) AND subject = CAST(value->>1 AS BIGINT)";
        let rows = self
            .fetch(self.over(sql, &keys.iter().map(|(run, subject)| [run.0, subject.0]).collect::<Vec<_>>())?)
            .await?;
        found(&rows).map(|row| Ok((RunId(get(row, 0)?), Subject(get(row, 1)?), trail(row, 2)?))).collect()
    }

    async fn trails_in(&mut self, run: RunId, subjects: Range<Subject>) -> Result<Vec<(Subject, Trail)>> {
        let sql =
            "SELECT subject, trail FROM trails WHERE run_id = $1 AND subject >= $2 AND subject < $3 ORDER BY subject";
        let rows = self.fetch(query(sql).bind(run.0).bind(subjects.start.0).bind(subjects.end.0)).await?;
        rows.iter().map(|row| Ok((Subject(get(row, 0)?), trail(row, 1)?))).collect()
    }

    async fn attempts(&mut self, run: RunId, cells: &[Cell]) -> Result<Vec<Attempt>> {
        let sql = "SELECT attempts.* FROM {rows}
                   LEFT JOIN attempts ON run_id = $2 AND subject = CAST(value->>0 AS BIGINT) AND slot = CAST(value->>1 AS BIGINT)";
        let cells: Vec<_> = cells.iter().map(|cell| (cell.subject.0, cell.slot)).collect();
        self.fetch_attempts(self.over(sql, &cells)?.bind(run.0)).await
    }

    async fn attempts_in_flight(&mut self, run: RunId) -> Result<Vec<Attempt>> {
        self.fetch_attempts(query("SELECT * FROM attempts WHERE run_id = $1 AND status = 'running'").bind(run.0)).await
    }

    async fn accounts(&mut self, teams: &[TeamId]) -> Result<Vec<Account>> {
        let sql = "SELECT team_id, balance, held, postings FROM accounts WHERE team_id IN (SELECT CAST(value->>0 AS BIGINT) FROM {rows})";
        let rows = self.fetch(self.over(sql, &teams.iter().map(|team| [team.0]).collect::<Vec<_>>())?).await?;
        let account = |row| {
            Ok(Account {
                team: TeamId(get(row, 0)?),
                balance: Micros(get(row, 1)?),
                held: Micros(get(row, 2)?),
                postings: get(row, 3)?,
            })
        };
        rows.iter().map(account).collect()
    }

    async fn keyring(&mut self, team: TeamId) -> Result<Option<Keyring>> {
        Ok(self.fetch_sealed(query("SELECT sealed FROM keyrings WHERE team_id = $1").bind(team.0)).await?.pop())
    }

    async fn postings(&mut self, team: TeamId, after: i64, limit: u32) -> Result<Vec<Posting>> {
        let sql = "SELECT number, posted_at, movement, amount, run_id, subject, slot FROM postings
                   WHERE team_id = $1 AND number > $2 ORDER BY number LIMIT $3";
        let rows = self.fetch(query(sql).bind(team.0).bind(after).bind(i64::from(limit))).await?;
        let posting = |row| {
            let attempt =
                get::<Option<i64>>(row, 4)?.map(|run| cell(row, 5).map(|cell| (RunId(run), cell))).transpose()?;
            Ok(Posting {
                team,
                number: get(row, 0)?,
                at: time(row, 1)?,
                movement: named(row, 2)?,
                amount: Micros(get(row, 3)?),
                attempt,
            })
        };
        rows.iter().map(posting).collect()
    }

    async fn judge_calls(&mut self, day: i64) -> Result<Vec<JudgeCalls>> {
        let rows = self.fetch(query("SELECT user_id, calls FROM judge_calls WHERE day = $1").bind(day)).await?;
        rows.iter()
            .map(|row| Ok(JudgeCalls { user: UserId(get(row, 0)?), day, calls: narrow(row, 1)?.unwrap_or(0) }))
            .collect()
    }

    async fn leases(&mut self) -> Result<Vec<Lease>> {
        let rows = self.fetch(query("SELECT process_id, expires_at FROM leases")).await?;
        rows.iter().map(|row| Ok(Lease { process: ProcessId(get(row, 0)?), expires_at: time(row, 1)? })).collect()
    }

    async fn memos(&mut self, names: &[String]) -> Result<Vec<Memo>> {
        let sql = "SELECT name, sealed FROM memos WHERE name IN (SELECT value->>0 FROM {rows})";
        let rows = self.fetch(self.over(sql, &names.iter().map(|name| [name]).collect::<Vec<_>>())?).await?;
        rows.iter().map(|row| Ok(Memo { name: get(row, 0)?, text: self.key.open(get(row, 1)?)? })).collect()
    }

    async fn parcels(&mut self, shelf: u16, after: Option<Place>, limit: u32) -> Result<Vec<Parcel>> {
        let sql = "SELECT keep_until, id, observations FROM parcels WHERE shelf = $1 AND (keep_until, id) > ($2, $3)
                   ORDER BY keep_until, id LIMIT $4";
        let (keep_until, id) = after.map_or((i64::MIN, 0), |it| (it.keep_until.as_microsecond(), it.id));
        let rows =
            self.fetch(query(sql).bind(i64::from(shelf)).bind(keep_until).bind(id).bind(i64::from(limit))).await?;
        let parcel = |row| {
            Ok(Parcel { place: Place { shelf, keep_until: time(row, 0)?, id: get(row, 1)? }, text: get(row, 2)? })
        };
        rows.iter().map(parcel).collect()
    }
}
