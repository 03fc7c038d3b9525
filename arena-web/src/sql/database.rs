//! Connections and migration: everything that differs between the two engines.

use std::sync::Arc;
use std::time::Duration;

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::PgListener;
use sqlx::{Any, AnyPool, ConnectOptions, Connection, Executor, Transaction};

use super::{Key, SqlStore};

const SQLITE_SETUP: &str =
    "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";
/// Every query here is a lookup by key. A plan cached while a table was small must not scan it once it is large.
const POSTGRES_SETUP: &str =
    "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off";
const READERS: u32 = 4;
const POSTGRES_WRITERS: u32 = 4;
/// A frozen node must not keep a team's lock from the others.
const POSTGRES_WRITER_SETUP: &str = "SET idle_in_transaction_session_timeout = '5s'; SET tcp_user_timeout = '30s'";
/// A connection that has been idle for longer is tested, since the server may have restarted.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);
pub(super) static MIGRATIONS: Migrator = sqlx::migrate!();
pub(super) const KEY_CHECK: &str = "key_check";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Engine {
    Sqlite,
    Postgres,
}

/// A migrated database. Clones share its connections.
#[derive(Clone)]
pub struct Database {
    pub(super) engine: Engine,
    /// Apart from the writers, so that reads never hold up a commit.
    pub(crate) readers: AnyPool,
    pub(crate) writers: AnyPool,
    pub(super) listener: Arc<tokio::sync::Mutex<Option<PgListener>>>,
}

/// Why a database could not be used. No message repeats the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DatabaseError {
    /// The URL is not one of the two kinds.
    #[error("a database URL is sqlite:PATH or postgres://USER:PASSWORD@HOST/NAME")]
    Url,
    /// It has migrations that this version does not know.
    #[error("the database was written by a newer version of Arena, and is left as it is")]
    Newer,
    /// The key is not the one it was created with.
    #[error("this is not the key that the database was created with")]
    WrongKey,
    /// A migration failed.
    #[error("the database could not be migrated")]
    Migration(#[source] MigrateError),
    /// It could not be reached or read.
    #[error("the database could not be used: {0}")]
    Sql(sqlx::Error),
}

impl From<sqlx::Error> for DatabaseError {
    fn from(error: sqlx::Error) -> Self {
        Self::Sql(error)
    }
}

impl Database {
    /// Connects, and brings the schema up to date. An SQLite file is created if it is missing.
    pub async fn open(url: &str) -> Result<Self, DatabaseError> {
        let database = Self::connect(url).await?;
        MIGRATIONS.run(&database.writers).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => DatabaseError::Newer,
            other => DatabaseError::Migration(other),
        })?;
        Ok(database)
    }

    pub(super) async fn connect(url: &str) -> Result<Self, DatabaseError> {
        sqlx::any::install_default_drivers();
        let mut options: AnyConnectOptions = url.parse().map_err(|_| DatabaseError::Url)?;
        let (engine, setup, writers) = match options.database_url.scheme() {
            "sqlite" if !url.contains(":memory:") => (Engine::Sqlite, SQLITE_SETUP, 1),
            "postgres" | "postgresql" => (Engine::Postgres, POSTGRES_SETUP, POSTGRES_WRITERS),
            _ => return Err(DatabaseError::Url),
        };
        if engine == Engine::Sqlite {
            options.database_url.query_pairs_mut().append_pair("mode", "rwc");
        }
        let options = options.disable_statement_logging();
        // A pool hides why it cannot connect until its time runs out.
        if engine == Engine::Postgres {
            options.connect().await?.close().await?;
        }
        let pool = |size, more: Option<&'static str>| {
            AnyPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(Duration::from_secs(30))
                .acquire_slow_threshold(Duration::from_secs(10))
                .test_before_acquire(false)
                .before_acquire(|connection, it| {
                    Box::pin(async move { Ok(it.idle_for < TRUSTED_IDLE || connection.ping().await.is_ok()) })
                })
                .after_connect(move |connection, _| {
                    Box::pin(async move {
                        for statements in [setup].into_iter().chain(more) {
                            connection.execute(statements).await?;
                        }
                        Ok(())
                    })
                })
        };
        let writers = pool(writers, (engine == Engine::Postgres).then_some(POSTGRES_WRITER_SETUP))
            .connect_with(options.clone())
            .await?;
        Ok(Self { engine, readers: pool(READERS, None).connect_lazy_with(options), writers, listener: Arc::default() })
    }

    /// Whether it has been given a key, which is then the only one that unlocks it.
    pub async fn has_key(&self) -> Result<bool, DatabaseError> {
        Ok(self.fact(KEY_CHECK).await?.is_some())
    }

    /// Checks the key, or adopts it if the database has none.
    pub async fn unlock(&self, key: Key) -> Result<SqlStore, DatabaseError> {
        if !self.has_key().await? {
            let check = key.seal(KEY_CHECK).map_err(|_| DatabaseError::WrongKey)?;
            let adopt = sqlx::query("INSERT INTO facts VALUES ($1, $2) ON CONFLICT DO NOTHING");
            adopt.bind(KEY_CHECK).bind(check).execute(&self.writers).await?;
        }
        key.open::<String>(&self.fact(KEY_CHECK).await?.unwrap_or_default()).map_err(|_| DatabaseError::WrongKey)?;
        Ok(SqlStore { database: self.clone(), key: Arc::new(key) })
    }

    /// Closes every connection, which lets SQLite fold its log into the main file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }

    pub(crate) async fn fact(&self, name: &str) -> sqlx::Result<Option<String>> {
        sqlx::query_scalar("SELECT value FROM facts WHERE name = $1").bind(name).fetch_optional(&self.readers).await
    }

    pub(crate) async fn set_fact(&self, name: &str, value: &str) -> sqlx::Result<()> {
        let upsert =
            sqlx::query("INSERT INTO facts VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value");
        upsert.bind(name).bind(value).execute(&self.writers).await.map(drop)
    }

    pub(super) async fn begin_read(&self) -> sqlx::Result<Transaction<'static, Any>> {
        match self.engine {
            Engine::Sqlite => self.readers.begin().await,
            Engine::Postgres => self.readers.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await,
        }
    }

    pub(crate) async fn begin_write(&self) -> sqlx::Result<Transaction<'static, Any>> {
        match self.engine {
            Engine::Sqlite => self.writers.begin_with("BEGIN IMMEDIATE").await,
            Engine::Postgres => self.writers.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await,
        }
    }
}
