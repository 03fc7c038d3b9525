//! Public links to comparisons. Whoever calls these has checked that the run is theirs.

use arena_core::RunId;
use arena_core::comparison::Comparison;
use arena_core::store::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{SqlStore, damaged, failure};

/// A link, as its owner sees it.
#[derive(Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Share {
    pub id: String,
    /// Of the copy that it shows.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    pub view_count: i64,
}

/// What a link shows.
#[derive(Serialize, Deserialize)]
pub(crate) struct Shared {
    pub comparison: Comparison,
    pub attachment_count: usize,
}

impl From<Comparison> for Shared {
    /// Leaves out the names of files, and hosts' errors, which can name an account.
    fn from(mut comparison: Comparison) -> Self {
        let errors = comparison.responses.iter_mut().filter_map(|response| response.error.as_mut());
        errors.for_each(|error| *error = "this model did not finish its answer".into());
        Self { attachment_count: std::mem::take(&mut comparison.attachments).len(), comparison }
    }
}

impl SqlStore {
    pub(crate) async fn share_of(&self, run: RunId) -> Result<Option<Share>> {
        let query = sqlx::query_as("SELECT id, created_at, views FROM shares WHERE run_id = $1").bind(run.0);
        let share = |(id, created_at, view_count)| {
            Ok(Share { id, created_at: Timestamp::from_microsecond(created_at).map_err(damaged)?, view_count })
        };
        query.fetch_optional(&self.database.readers).await.map_err(failure)?.map(share).transpose()
    }

    /// A link that exists keeps its address and its count.
    pub(crate) async fn share(&self, shared: &Shared) -> Result<()> {
        let sql = "INSERT INTO shares VALUES ($1, $2, $3, 0, $4)
                   ON CONFLICT (run_id) DO UPDATE SET created_at = excluded.created_at, sealed = excluded.sealed";
        let upsert = sqlx::query(sql).bind(super::unguessable()).bind(shared.comparison.id.0);
        let upsert = upsert.bind(Timestamp::now().as_microsecond()).bind(self.key.seal(shared)?);
        upsert.execute(&self.database.writers).await.map(drop).map_err(failure)
    }

    pub(crate) async fn revoke(&self, run: RunId) -> Result<()> {
        let delete = sqlx::query("DELETE FROM shares WHERE run_id = $1").bind(run.0);
        delete.execute(&self.database.writers).await.map(drop).map_err(failure)
    }

    /// Counts a view. A guess at an address takes no write lock.
    pub(crate) async fn view(&self, id: &str) -> Result<Option<Shared>> {
        let sql =
            "SELECT shares.sealed FROM shares JOIN runs ON runs.id = run_id WHERE shares.id = $1 AND keep_until > $2";
        let query = sqlx::query_scalar::<_, String>(sql).bind(id).bind(Timestamp::now().as_microsecond());
        let Some(sealed) = query.fetch_optional(&self.database.readers).await.map_err(failure)? else {
            return Ok(None);
        };
        let count = sqlx::query("UPDATE shares SET views = views + 1 WHERE id = $1").bind(id);
        count.execute(&self.database.writers).await.map_err(failure)?;
        self.key.open(&sealed).map(Some)
    }
}
