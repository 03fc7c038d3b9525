//! Sign-in codes. The browser gets the id of a challenge, and only the mailbox gets its code.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{Accounts, Email, after, hash, now};
use crate::error::WebError;
use crate::sql::{sql, unguessable};

const LIFETIME: SignedDuration = SignedDuration::from_mins(10);
const MOST_TRIES: i64 = 5;

#[derive(Serialize, Deserialize)]
pub struct Challenge {
    pub email: Email,
    /// Where to go afterwards.
    pub target: String,
    code_hash: String,
}

impl Accounts {
    /// Gives the challenge's id and its code.
    pub(crate) async fn challenge(&self, email: &Email, target: &str) -> Result<(String, String), WebError> {
        let (id, code) = (unguessable(), format!("{:08}", rand::random_range(0..100_000_000)));
        let challenge =
            Challenge { email: email.clone(), target: target.into(), code_hash: hash(&format!("{id}{code}")) };
        for statement in [
            sql!("DELETE FROM challenges WHERE expires_at <= $1", now()),
            sql!(
                "INSERT INTO challenges VALUES ($1, 0, $2, $3)",
                hash(&id),
                after(LIFETIME),
                self.store.key.seal(&challenge)?
            ),
        ] {
            statement.execute(self.writers()).await?;
        }
        Ok((id, code))
    }

    /// A try is counted before it is judged, so that many at once get no more than their share.
    pub(crate) async fn answer(&self, id: &str, code: &str) -> Result<Challenge, WebError> {
        let spent = || WebError::invalid("that code has expired, or has had too many tries; ask for a new one");
        let count =
            "UPDATE challenges SET tries = tries + 1 WHERE id = $1 AND tries < $2 AND expires_at > $3 RETURNING sealed";
        let (sealed,): (String,) =
            sql!(as count, hash(id), MOST_TRIES, now()).fetch_all(self.writers()).await?.pop().ok_or_else(spent)?;
        let (challenge, digits): (Challenge, String) =
            (self.store.key.open(&sealed)?, code.chars().filter(char::is_ascii_digit).collect());
        if challenge.code_hash != hash(&format!("{id}{digits}")) {
            return Err(WebError::invalid("that is not the code"));
        }
        let used = sql!("DELETE FROM challenges WHERE id = $1", hash(id)).execute(self.writers()).await?;
        if used.rows_affected() == 1 { Ok(challenge) } else { Err(spent()) }
    }
}
