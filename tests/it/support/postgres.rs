//! A new database on the server that `ARENA_TEST_POSTGRES` names, or a whole server of a test's own.

use std::process::Command;

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::peers::free_port;

pub async fn fresh_database() -> String {
    let server = std::env::var("ARENA_TEST_POSTGRES").expect("ARENA_TEST_POSTGRES must be a postgres:// URL");
    let name = format!("arena_test_{}", rand::random::<u64>());
    let mut connection = PgConnection::connect(&server).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    url.into()
}

/// It needs `pg_ctl` on the path.
pub struct Cluster {
    pub dir: TempDir,
    port: u16,
}

impl Cluster {
    pub async fn start() -> Self {
        let cluster = Self { dir: tempfile::tempdir().unwrap(), port: free_port().await };
        assert!(cluster.control("initdb -o '-U arena -A trust -E UTF8 --no-locale --no-sync'"));
        cluster.resume();
        cluster
    }

    pub fn url(&self) -> String {
        format!("postgres://arena@127.0.0.1:{}/postgres", self.port)
    }

    pub fn resume(&self) {
        assert!(self.control(&format!("start -w -l log -o '-c listen_addresses=127.0.0.1 -p {} -k .'", self.port)));
    }

    /// As a crash would, with no checkpoint.
    pub fn halt(&self) -> bool {
        self.control("stop -m immediate")
    }

    /// PostgreSQL refuses to run as root.
    fn control(&self, arguments: &str) -> bool {
        let script = format!(
            r#"[ $(id -u) = 0 ] && chown postgres . && as='runuser -u postgres --'; $as "$(command -v pg_ctl)" -D data {arguments}"#
        );
        Command::new("sh")
            .args(["-c", &script])
            .current_dir(self.dir.path())
            .stdout(std::process::Stdio::null())
            .status()
            .unwrap()
            .success()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.halt();
    }
}
