//! Hourly limits on what strangers can ask for. They are counted in the database, so they hold across processes.

use axum::http::StatusCode;
use jiff::SignedDuration;

use super::{Accounts, after, now};
use crate::error::WebError;
use crate::sql::sql;

#[derive(Debug, Clone, Copy)]
pub enum Limit {
    CodesPerEmail,
    SignInsPerClient,
    Invitations,
    VendorRequests,
    Checkouts,
}

impl Limit {
    fn terms(self) -> (i64, &'static str) {
        match self {
            Self::CodesPerEmail => (5, "codes for one address"),
            Self::SignInsPerClient => (200, "sign-ins from one network address"),
            Self::Invitations => (100, "invitations"),
            Self::VendorRequests => (10, "requests for vendors"),
            Self::Checkouts => (30, "checkouts"),
        }
    }
}

impl Accounts {
    /// Counts one more for a subject, and refuses it if that is too many.
    pub(crate) async fn count(&self, limit: Limit, subject: &str) -> Result<(), WebError> {
        let (name, (most, what)) = (self.keyed_hash(&format!("{limit:?} {subject}")).await?, limit.terms());
        // Past the limit nothing is written, so a flood does not hold up runs.
        let full = sql!(
            "SELECT 1 FROM counters WHERE name = $1 AND count >= $2 AND expires_at > $3",
            name.as_str(),
            most,
            now()
        );
        if full.fetch_optional(self.readers()).await?.is_none() {
            sql!("DELETE FROM counters WHERE expires_at <= $1", now()).execute(self.writers()).await?;
            let add = "INSERT INTO counters VALUES ($1, 1, $2) ON CONFLICT (name) DO UPDATE SET count = counters.count + 1 RETURNING count";
            let counts: Vec<(i64,)> =
                sql!(as add, name, after(SignedDuration::from_hours(1))).fetch_all(self.writers()).await?;
            if counts.iter().all(|(count,)| *count <= most) {
                return Ok(());
            }
        }
        Err(WebError::new(
            StatusCode::TOO_MANY_REQUESTS,
            format!("there can be at most {most} {what} in an hour; try again later"),
        ))
    }
}
