//! Vendors that people have asked for.

use arena_core::Task;
use arena_core::store::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SqlStore, damaged, failure, sql};

/// The oldest make way.
const MOST_KEPT: i64 = 5_000;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct VendorRequest {
    /// The vendor or the ability that is missing.
    #[schemars(length(min = 1, max = 200))]
    pub missing: String,
    #[schemars(length(max = 2000))]
    pub details: Option<String>,
    /// How to reach whoever asks.
    #[schemars(length(max = 200))]
    pub contact: Option<String>,
    pub capability: Option<Task>,
}

impl SqlStore {
    pub(crate) async fn add_request(&self, request: &VendorRequest) -> Result<()> {
        let trim = "DELETE FROM vendor_requests WHERE id NOT IN (SELECT id FROM vendor_requests ORDER BY created_at DESC LIMIT $1)";
        let (id, now) = (rand::random::<i64>(), Timestamp::now().as_microsecond());
        for statement in [
            sql!("INSERT INTO vendor_requests VALUES ($1, $2, $3)", id, now, self.key.seal(request)?),
            sql!(trim, MOST_KEPT),
        ] {
            statement.execute(&self.database.writers).await.map_err(failure)?;
        }
        Ok(())
    }

    /// Newest first.
    pub(crate) async fn requests(&self) -> Result<Vec<(Timestamp, VendorRequest)>> {
        let query = sqlx::query_as::<_, (i64, String)>(
            "SELECT created_at, sealed FROM vendor_requests ORDER BY created_at DESC",
        );
        let rows = query.fetch_all(&self.database.readers).await.map_err(failure)?;
        rows.iter()
            .map(|(at, sealed)| Ok((Timestamp::from_microsecond(*at).map_err(damaged)?, self.key.open(sealed)?)))
            .collect()
    }
}
