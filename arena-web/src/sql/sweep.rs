//! Deletes what has expired, in rounds that are short enough not to hold up a run.

use jiff::Timestamp;

use super::Database;

const MOST_ROWS: u64 = 5_000;

macro_rules! expired_runs {
    () => {
        "(SELECT id FROM runs WHERE keep_until <= $1 AND running = 0 ORDER BY keep_until, id LIMIT 20)"
    };
}

macro_rules! expired_quotes {
    () => {
        "(SELECT id FROM quotes WHERE keep_until <= $1 AND started = 0 ORDER BY user_id, created_at, id LIMIT 20)"
    };
}

macro_rules! expired_parcels {
    () => {
        "FROM parcels WHERE shelf = 256 AND keep_until <= $1"
    };
}
const _: () = assert!(arena_core::store::Place::INBOX == 256);

const ANY_EXPIRED: &str = concat!(
    "SELECT 1 WHERE EXISTS ",
    expired_runs!(),
    " OR EXISTS ",
    expired_quotes!(),
    " OR EXISTS (SELECT 1 FROM leases WHERE expires_at <= $1) OR EXISTS (SELECT 1 FROM uploads WHERE keep_until <= $1)",
    " OR EXISTS (SELECT 1 ",
    expired_parcels!(),
    ")"
);

/// A run's own row goes last, so a sweep that stops early finds the rest next time.
const LARGE_DELETES: [&str; 3] = [
    concat!(
        "DELETE FROM parcels WHERE (shelf, keep_until, id) IN (SELECT shelf, keep_until, id ",
        expired_parcels!(),
        " LIMIT $2)"
    ),
    concat!(
        "DELETE FROM attempts WHERE (run_id, subject, slot) IN (SELECT run_id, subject, slot FROM attempts WHERE run_id IN ",
        expired_runs!(),
        " LIMIT $2)"
    ),
    concat!(
        "DELETE FROM trails WHERE (run_id, subject) IN (SELECT run_id, subject FROM trails WHERE run_id IN ",
        expired_runs!(),
        " LIMIT $2)"
    ),
];

const SMALL_DELETES: [&str; 7] = [
    concat!("DELETE FROM list_chunks WHERE run_id IN ", expired_runs!()),
    concat!("DELETE FROM quotes WHERE run_id IN ", expired_runs!()),
    concat!("DELETE FROM runs WHERE id IN ", expired_runs!()),
    concat!("DELETE FROM list_chunks WHERE run_id IN ", expired_quotes!()),
    concat!("DELETE FROM quotes WHERE id IN ", expired_quotes!()),
    "DELETE FROM leases WHERE expires_at <= $1",
    "DELETE FROM uploads WHERE keep_until <= $1",
];

pub(super) async fn sweep(database: &Database, now: Timestamp) -> sqlx::Result<bool> {
    let now = now.as_microsecond();
    // Usually nothing has, and finding that out needs no write lock.
    if sqlx::query(ANY_EXPIRED).bind(now).fetch_optional(&database.readers).await?.is_none() {
        return Ok(false);
    }
    let mut transaction = database.begin_write().await?;
    if database.engine == super::Engine::Postgres {
        // Two sweeps at once would move each other's first twenty, and leave a run's rows without their run.
        sqlx::query("SELECT 1 FROM pg_advisory_xact_lock($1)")
            .bind(i64::from_be_bytes(*b"arena:sw"))
            .execute(&mut *transaction)
            .await?;
    }
    for delete in LARGE_DELETES {
        if sqlx::query(delete).bind(now).bind(MOST_ROWS as i64).execute(&mut *transaction).await?.rows_affected()
            == MOST_ROWS
        {
            return transaction.commit().await.map(|()| true);
        }
    }
    for delete in SMALL_DELETES {
        sqlx::query(delete).bind(now).execute(&mut *transaction).await?;
    }
    transaction.commit().await.map(|()| true)
}
