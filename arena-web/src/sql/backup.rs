//! A backup is one moment of every table, as gzipped lines of JSON. Either engine can write one, and either can take it.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Column, Row};

use super::database::{Engine, MIGRATIONS};
use super::{Database, DatabaseError};

/// Other tables refer to these, so they come first.
const PARENTS: [&str; 4] = ["users", "teams", "memberships", "runs"];
const BATCH_BYTES: usize = 1 << 20;

type Record = Map<String, Value>;

#[derive(Serialize, Deserialize)]
pub struct Header {
    /// The last migration that the tables had.
    pub arena_schema: i64,
    pub key: Option<String>,
}

/// A backup whose first line has been read.
pub struct Backup<R> {
    pub header: Header,
    lines: BufReader<GzDecoder<R>>,
}

impl<R: Read> Backup<R> {
    pub fn open(file: R) -> Result<Self> {
        let (mut lines, mut first) = (BufReader::new(GzDecoder::new(file)), String::new());
        let header = lines
            .by_ref()
            .take(1 << 16)
            .read_line(&mut first)
            .ok()
            .and_then(|_| serde_json::from_str::<Header>(&first).ok());
        let header = header.context("this is not a backup of Arena")?;
        ensure!(
            MIGRATIONS.iter().any(|known| known.version == header.arena_schema),
            "a newer version of Arena made this backup"
        );
        Ok(Self { header, lines })
    }
}

impl Database {
    /// Gives the number of records.
    pub(crate) async fn back_up(&self, key: Option<String>, file: impl Write) -> Result<u64> {
        let (mut snapshot, mut count) = (self.begin_read().await?, 0);
        let mut lines = BufWriter::new(GzEncoder::new(file, Compression::fast()));
        let arena_schema =
            sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations").fetch_one(&mut *snapshot).await?;
        writeln!(lines, "{}", serde_json::json!(Header { arena_schema, key }))?;
        for table in self.tables(&mut snapshot).await? {
            let mut rows = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *snapshot);
            while let Some(row) = rows.try_next().await? {
                serde_json::to_writer(&mut lines, &(&table, record(&row)?))?;
                lines.write_all(b"\n")?;
                count += 1;
            }
        }
        lines.into_inner().map_err(|error| error.into_error())?.finish()?;
        Ok(count)
    }

    /// Fills a database that has no records, in one transaction. Opening it afterwards brings it up to date.
    pub(crate) async fn restore(url: &str, backup: Backup<impl Read>) -> Result<u64> {
        let database = Self::connect(url).await?;
        let mut connection = database.writers.acquire().await?;
        for table in database.tables(&mut connection).await? {
            if sqlx::query(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1")))
                .fetch_optional(&mut *connection)
                .await?
                .is_some()
            {
                bail!("the database is in use; restore into a new data folder or an empty database");
            }
        }
        MIGRATIONS.run_to(backup.header.arena_schema, &mut *connection).await.map_err(DatabaseError::Migration)?;
        drop(connection);
        let mut transaction = database.begin_write().await?;
        let (mut table, mut batch, mut bytes, mut count) = (String::new(), Vec::new(), 0, 0);
        for line in backup.lines.lines() {
            let line = line.context("the backup is damaged or cut short")?;
            let (of, record): (String, Record) =
                serde_json::from_str(&line).ok().context("the backup is damaged or cut short")?;
            if of != table || bytes > BATCH_BYTES {
                database
                    .insert(&mut transaction, &std::mem::replace(&mut table, of), std::mem::take(&mut batch))
                    .await?;
                bytes = 0;
            }
            batch.push(record);
            (bytes, count) = (bytes + line.len(), count + 1);
        }
        database.insert(&mut transaction, &table, batch).await?;
        transaction.commit().await?;
        database.close().await;
        Ok(count)
    }

    async fn insert(&self, connection: &mut AnyConnection, table: &str, records: Vec<Record>) -> Result<()> {
        let Some(columns) = records.first().map(|first| Vec::from_iter(first.keys().cloned())) else { return Ok(()) };
        let is_name = |name: &str| name.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
        ensure!(is_name(table) && columns.iter().all(|name| is_name(name)), "the backup is damaged");
        let (names, members) =
            (columns.join(", "), columns.iter().map(|name| format!("value->>'{name}'")).collect::<Vec<_>>());
        let source = match self.engine {
            Engine::Sqlite => format!("{} FROM json_each($1)", members.join(", ")),
            Engine::Postgres => {
                format!("{names} FROM jsonb_populate_recordset(CAST(NULL AS {table}), CAST($1 AS jsonb))")
            }
        };
        let insert = sqlx::query(AssertSqlSafe(format!("INSERT INTO {table} ({names}) SELECT {source}")));
        Ok(insert.bind(serde_json::to_string(&records)?).execute(connection).await.map(drop)?)
    }

    /// Arena's own, as the migrations name them, so that a new one cannot be left out and a neighbour's is not taken in.
    pub(super) async fn tables(&self, connection: &mut AnyConnection) -> sqlx::Result<Vec<String>> {
        let query = match self.engine {
            Engine::Sqlite => "SELECT name FROM sqlite_schema WHERE type = 'table'",
            Engine::Postgres => "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()",
        };
        let mut tables: Vec<String> = sqlx::query_scalar(query).fetch_all(connection).await?;
        tables.retain(|table| MIGRATIONS.iter().any(|it| it.sql.as_str().contains(&format!("CREATE TABLE {table} ("))));
        tables.sort_by_key(|table| PARENTS.iter().position(|parent| parent == table).unwrap_or(PARENTS.len()));
        Ok(tables)
    }
}

/// Every column is a number or text.
fn record(row: &AnyRow) -> sqlx::Result<Record> {
    let value = |at: usize| {
        row.try_get::<Option<i64>, _>(at)
            .map(Value::from)
            .or_else(|_| row.try_get::<Option<&str>, _>(at).map(Value::from))
    };
    row.columns().iter().map(|column| Ok((column.name().to_owned(), value(column.ordinal())?))).collect()
}
