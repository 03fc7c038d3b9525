//! Looks over every record: whether it is under the newest key, and whether the books add up.

use futures_util::TryStreamExt;
use jiff::Timestamp;
use sqlx::{AssertSqlSafe, Executor};

use super::database::{Engine, KEY_CHECK};
use super::key::Seal;
use super::{SqlStore, sql};

const BATCH_BYTES: usize = 1 << 20;

/// Each counts what is wrong.
const CHECKS: [(&str, &str); 3] = [
    (
        "teams whose balance is not the sum of their ledger",
        "SELECT COUNT(*) FROM accounts WHERE balance <> (SELECT COALESCE(SUM(amount), 0) FROM postings WHERE team_id = accounts.team_id)
         OR postings <> (SELECT COUNT(*) FROM postings WHERE team_id = accounts.team_id)",
    ),
    (
        "teams whose holds are not those of their calls in flight",
        "SELECT COUNT(*) FROM accounts WHERE held <> (SELECT COALESCE(SUM(hold), 0) FROM attempts JOIN runs ON id = run_id
         WHERE status = 'running' AND team_id = accounts.team_id)",
    ),
    (
        "calls in flight in a run that has ended",
        "SELECT COUNT(*) FROM attempts JOIN runs ON id = run_id WHERE status = 'running' AND running = 0",
    ),
];

/// How many encrypted records there are of each kind.
#[derive(Default)]
pub struct Seals {
    pub current: u64,
    pub older: u64,
    pub unreadable: u64,
}

pub struct Audit {
    pub counts: Vec<(&'static str, i64)>,
    pub calls_in_flight: i64,
    pub processes: i64,
}

impl SqlStore {
    pub(crate) async fn audit(&self) -> sqlx::Result<Audit> {
        let (mut snapshot, mut counts) = (self.database.begin_read().await?, Vec::new());
        let damage =
            ("faults in the database file", "SELECT COUNT(*) FROM pragma_quick_check WHERE quick_check <> 'ok'");
        for (what, query) in CHECKS.into_iter().chain((self.database.engine == Engine::Sqlite).then_some(damage)) {
            counts.push((what, sqlx::query_scalar(query).fetch_one(&mut *snapshot).await?));
        }
        let live = "SELECT (SELECT COUNT(*) FROM attempts WHERE status = 'running'), (SELECT COUNT(*) FROM leases WHERE expires_at > $1)";
        let (calls_in_flight, processes) =
            sql!(as live, Timestamp::now().as_microsecond()).fetch_one(&mut *snapshot).await?;
        Ok(Audit { counts, calls_in_flight, processes })
    }

    /// Counts the records by their key and, if asked to, encrypts the older ones again. Runs can go on meanwhile.
    pub(crate) async fn seals(&self, renews: bool) -> sqlx::Result<Seals> {
        let (place, kind) = if self.database.engine == Engine::Sqlite { ("rowid", "INTEGER") } else { ("ctid", "tid") };
        let (mut seals, mut snapshot) = (Seals::default(), self.database.begin_read().await?);
        // The check goes last, so that a rotation which is cut short leaves a database that still demands the old key.
        let mut columns = Vec::new();
        for table in self.database.tables(&mut snapshot).await? {
            let first = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table} LIMIT 1")))
                .fetch_optional(&mut *snapshot)
                .await?;
            if first.is_some_and(|row| sqlx::Row::try_column(&row, "sealed").is_ok()) {
                columns.push((table, "sealed", "sealed IS NOT NULL".to_owned()));
            }
        }
        columns.push(("facts".into(), "value", format!("name = '{KEY_CHECK}'")));
        for (table, column, condition) in columns {
            let select = format!("SELECT CAST({place} AS TEXT), {column} FROM {table} WHERE {condition}");
            let update =
                format!("UPDATE {table} SET {column} = $1 WHERE {place} = CAST($2 AS {kind}) AND {column} = $3");
            let mut rows = sqlx::query_as::<_, (String, String)>(AssertSqlSafe(select)).fetch(&mut *snapshot);
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some((place, sealed)) = rows.try_next().await? {
                match self.key.examine(&sealed) {
                    Seal::Current => seals.current += 1,
                    Seal::Unreadable => seals.unreadable += 1,
                    Seal::Older(renewed) => {
                        (seals.older, bytes) = (seals.older + 1, bytes + sealed.len());
                        batch.extend(renews.then_some([renewed, place, sealed]));
                    }
                }
                if bytes > BATCH_BYTES {
                    self.replace(&update, std::mem::take(&mut batch)).await?;
                    bytes = 0;
                }
            }
            self.replace(&update, batch).await?;
        }
        Ok(seals)
    }

    /// Rewrites an SQLite file, whose free pages would keep what the old key can read.
    pub(crate) async fn scrub(&self) -> sqlx::Result<()> {
        if self.database.engine == Engine::Sqlite {
            self.database.writers.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").await?;
        }
        Ok(())
    }

    async fn replace(&self, update: &str, batch: Vec<[String; 3]>) -> sqlx::Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let mut transaction = self.database.begin_write().await?;
        for [renewed, place, sealed] in batch {
            sql!(AssertSqlSafe(update), renewed, place, sealed).execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }
}
