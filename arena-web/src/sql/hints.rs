//! Tells the other nodes on PostgreSQL which runs have changed, sooner than their next poll would.

use arena_core::store::Result;
use arena_core::{ProcessId, RunId};
use sqlx::postgres::PgListener;

use super::database::Engine;
use super::{Database, failure, sql};

const CHANNEL: &str = "arena_runs";
/// A payload has under 8,000 bytes.
const MOST_IDS: usize = 400;

impl Database {
    pub(super) async fn announce(&self, from: ProcessId, runs: &[RunId]) -> Result<()> {
        for runs in runs.chunks(MOST_IDS).filter(|_| self.engine == Engine::Postgres) {
            let payload = runs.iter().fold(from.to_string(), |payload, run| format!("{payload} {run}"));
            sql!("SELECT 1 FROM pg_notify($1, $2)", CHANNEL, payload).execute(&self.readers).await.map_err(failure)?;
        }
        Ok(())
    }

    pub(super) async fn announced(&self, to: ProcessId) -> Result<Vec<RunId>> {
        if self.engine == Engine::Sqlite {
            return std::future::pending().await;
        }
        let mut slot = self.listener.lock().await;
        // One that fails is dropped, and the next call connects again.
        let mut listener = match slot.take() {
            Some(listener) => listener,
            None => self.listen().await.map_err(failure)?,
        };
        let notice = listener.recv().await.map_err(failure)?;
        *slot = Some(listener);
        let mut ids = notice.payload().split(' ');
        let is_echo = ids.next() == Some(&to.to_string());
        Ok(ids.filter(|_| !is_echo).filter_map(|id| id.parse().ok()).collect())
    }

    async fn listen(&self) -> sqlx::Result<PgListener> {
        let mut listener = PgListener::connect(self.readers.connect_options().database_url.as_str()).await?;
        listener.listen(CHANNEL).await.map(|()| listener)
    }
}
