//! A new database on the server that `ARENA_TEST_POSTGRES` names.

use sqlx::{AssertSqlSafe, Connection, PgConnection};

pub async fn fresh_database() -> String {
    let server = std::env::var("ARENA_TEST_POSTGRES").expect("ARENA_TEST_POSTGRES must be a postgres:// URL");
    let name = format!("arena_test_{}", rand::random::<u64>());
    let mut connection = PgConnection::connect(&server).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    url.into()
}
