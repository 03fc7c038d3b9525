//! [`Store`] on SQLite or PostgreSQL, from one set of queries, with personal data encrypted.
//!
//! ```no_run
//! use arena_core::Arena;
//! use arena_web::sql::{Database, Key};
//!
//! # async fn open(key: Key) -> anyhow::Result<Arena> {
//! let store = Database::open("postgres://localhost/arena").await?.unlock(key).await?;
//! let arena = Arena::builder(store).open().await?;
//! # Ok(arena)
//! # }
//! ```

mod audit;
mod backup;
mod database;
mod hints;
mod key;
mod read;
mod requests;
mod shares;
mod sweep;
mod uploads;
mod write;

use std::sync::Arc;

use arena_core::store::{self, Snapshot, Store, StoreError, Transaction, async_trait};
use arena_core::{ProcessId, RunId};
pub(crate) use backup::Backup;
pub use database::{Database, DatabaseError};
use jiff::Timestamp;
pub use key::{Key, KeyError};
pub(crate) use requests::VendorRequest;
use serde::Serialize;
pub(crate) use shares::{Share, Shared};
use sqlx::any::AnyRow;
use sqlx::{Any, AssertSqlSafe};

use self::database::Engine;

/// A query with its parameters. With `as`, its rows are tuples.
macro_rules! sql {
    (as $text:expr, $($parameter:expr),+ $(,)?) => { sqlx::query_as($text)$(.bind($parameter))+ };
    ($text:expr, $($parameter:expr),+ $(,)?) => { sqlx::query($text)$(.bind($parameter))+ };
}
pub(crate) use sql;

/// Entries or lines per row of `list_chunks`.
const CHUNK: u32 = 256;

/// In `runs.family`, a call to a recipe.
const CALL: &str = "call";

/// The values of `list_chunks.part`.
#[derive(Clone, Copy)]
enum ListPart {
    Entries = 0,
    Lines = 1,
    Attachments = 2,
}

/// A [`Database`] whose key is known to be right. Clones share its connections.
#[derive(Clone)]
pub struct SqlStore {
    pub(crate) database: Database,
    pub(crate) key: Arc<Key>,
}

/// One open transaction.
struct Session {
    transaction: sqlx::Transaction<'static, Any>,
    engine: Engine,
    key: Arc<Key>,
}

type Query = sqlx::query::Query<'static, Any, sqlx::any::AnyArguments>;

#[async_trait]
impl Store for SqlStore {
    async fn read(&self) -> store::Result<Box<dyn Snapshot>> {
        Ok(Box::new(self.session(self.database.begin_read().await)?))
    }

    async fn write(&self) -> store::Result<Box<dyn Transaction>> {
        Ok(Box::new(self.session(self.database.begin_write().await)?))
    }

    async fn sweep(&self, now: Timestamp) -> store::Result<bool> {
        sweep::sweep(&self.database, now).await.map_err(failure)
    }

    async fn announce(&self, from: ProcessId, runs: &[RunId]) -> store::Result<()> {
        self.database.announce(from, runs).await
    }

    async fn announced(&self, to: ProcessId) -> store::Result<Vec<RunId>> {
        self.database.announced(to).await
    }
}

impl SqlStore {
    /// Random text that is made on first use, and is then the same for every process.
    pub(crate) async fn secret(&self, name: &str) -> store::Result<String> {
        loop {
            if let Some(memo) = self.read().await?.memos(&[name.into()]).await?.pop() {
                return Ok(memo.text);
            }
            let insert =
                sql!("INSERT INTO memos VALUES ($1, $2) ON CONFLICT DO NOTHING", name, self.key.seal(&unguessable())?);
            insert.execute(&self.database.writers).await.map_err(failure)?;
        }
    }

    fn session(&self, begun: sqlx::Result<sqlx::Transaction<'static, Any>>) -> store::Result<Session> {
        Ok(Session { transaction: begun.map_err(failure)?, engine: self.database.engine, key: self.key.clone() })
    }
}

impl Session {
    /// A query in which `{rows}` is a table with one JSON `value` for each of `rows`.
    ///
    /// Passing a batch as one parameter keeps each statement's text fixed, so it is prepared once,
    /// and takes one round trip for any number of rows.
    fn over<T: Serialize>(&self, sql: &'static str, rows: &[T]) -> store::Result<Query> {
        let table = match self.engine {
            Engine::Sqlite => "json_each($1)",
            Engine::Postgres => "jsonb_array_elements(CAST($1 AS jsonb))",
        };
        Ok(sqlx::query(AssertSqlSafe(sql.replace("{rows}", table))).bind(serde_json::to_string(rows).map_err(damaged)?))
    }

    async fn fetch(&mut self, query: Query) -> store::Result<Vec<AnyRow>> {
        query.fetch_all(&mut *self.transaction).await.map_err(failure)
    }
}

/// Only what cannot be decoded is given up on. Anything else may pass, and paid answers wait for it to.
pub(crate) fn failure(error: sqlx::Error) -> StoreError {
    match error {
        sqlx::Error::ColumnDecode { .. } | sqlx::Error::Decode(_) => damaged(error),
        _ => StoreError::Unavailable(Arc::new(error)),
    }
}

pub(crate) fn unguessable() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

fn damaged(error: impl ToString) -> StoreError {
    StoreError::Damaged(error.to_string())
}
