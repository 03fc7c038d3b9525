//! Files that wait for a prompt, so that pricing it does not send them again.

use arena_core::UserId;
use arena_core::chat::Attachment;
use arena_core::store::Result;
use jiff::{SignedDuration, Timestamp};

use super::{SqlStore, failure};

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);
/// Per user. The oldest make way.
const MOST_UPLOADS: i64 = 40;

impl SqlStore {
    pub(crate) async fn add_upload(&self, user: UserId, file: &Attachment) -> Result<String> {
        let (id, keep_until) = (super::unguessable(), (Timestamp::now() + KEPT_FOR).as_microsecond());
        let insert = sqlx::query("INSERT INTO uploads VALUES ($1, $2, $3, $4)").bind(id.clone()).bind(user.0);
        let trim = "DELETE FROM uploads WHERE user_id = $1
                    AND id NOT IN (SELECT id FROM uploads WHERE user_id = $1 ORDER BY keep_until DESC LIMIT $2)";
        for statement in
            [insert.bind(keep_until).bind(self.key.seal(file)?), sqlx::query(trim).bind(user.0).bind(MOST_UPLOADS)]
        {
            statement.execute(&self.database.writers).await.map_err(failure)?;
        }
        Ok(id)
    }

    pub(crate) async fn upload(&self, user: UserId, id: &str) -> Result<Option<Attachment>> {
        let query = sqlx::query_scalar::<_, String>("SELECT sealed FROM uploads WHERE id = $1 AND user_id = $2");
        let sealed = query.bind(id).bind(user.0).fetch_optional(&self.database.readers).await.map_err(failure)?;
        sealed.map(|sealed| self.key.open(&sealed)).transpose()
    }
}
