//! An invitation is to an address, and whoever proves that address can accept it.

use arena_core::{Caller, PassId, TeamId, UserId};
use axum::http::StatusCode;
use jiff::{SignedDuration, Timestamp};

use super::{Accounts, Email, Limit, Role, after, now, time};
use crate::error::WebError;
use crate::sql::sql;

const LIFETIME: SignedDuration = SignedDuration::from_hours(14 * 24);

pub struct Invitation {
    pub id: i64,
    pub team_name: String,
    pub email: Email,
    pub role: Role,
    pub expires_at: Timestamp,
}

macro_rules! invitations_where {
    ($condition:literal) => {
        concat!(
            "SELECT invitations.id, name, sealed, role, expires_at FROM invitations JOIN teams ON teams.id = team_id
             WHERE expires_at > $2 AND ",
            $condition,
            " ORDER BY expires_at"
        )
    };
}

type Row = (i64, String, String, String, i64);

impl Accounts {
    /// It replaces any earlier one to the same address.
    pub(crate) async fn invite(&self, caller: Caller, email: &Email, role: Role) -> Result<(), WebError> {
        self.require(caller, if role == Role::Member { Role::Admin } else { Role::Owner }).await?;
        if self.members(caller.team).await?.iter().any(|member| member.email.as_ref() == Some(email)) {
            return Err(WebError::new(StatusCode::CONFLICT, "they are in the team already"));
        }
        self.count(Limit::Invitations, &caller.user.to_string()).await?;
        let upsert = "INSERT INTO invitations VALUES ($1, $2, $3, $4, $5, $6)
                      ON CONFLICT (team_id, email_hash) DO UPDATE SET role = excluded.role, expires_at = excluded.expires_at";
        let (hash, sealed) = (self.keyed_hash(email.as_str()).await?, self.store.key.seal(email)?);
        for statement in [
            sql!("DELETE FROM invitations WHERE expires_at <= $1", now()),
            sql!(upsert, PassId::random().0, caller.team.0, hash, role.name(), after(LIFETIME), sealed),
        ] {
            statement.execute(self.writers()).await?;
        }
        Ok(())
    }

    pub(crate) async fn withdraw(&self, caller: Caller, id: i64) -> Result<(), WebError> {
        self.require(caller, Role::Admin).await?;
        Ok(sql!("DELETE FROM invitations WHERE id = $1 AND team_id = $2", id, caller.team.0)
            .execute(self.writers())
            .await
            .map(drop)?)
    }

    pub(crate) async fn invitations_by(&self, team: TeamId) -> Result<Vec<Invitation>, WebError> {
        self.invitations(sql!(as invitations_where!("team_id = $1"), team.0, now()).fetch_all(self.readers()).await?)
    }

    pub(crate) async fn invitations_for(&self, email: &Email) -> Result<Vec<Invitation>, WebError> {
        let hash = self.keyed_hash(email.as_str()).await?;
        self.invitations(sql!(as invitations_where!("email_hash = $1"), hash, now()).fetch_all(self.readers()).await?)
    }

    pub(crate) async fn accept(&self, user: UserId, id: i64) -> Result<TeamId, WebError> {
        let take = "DELETE FROM invitations WHERE id = $1 AND expires_at > $3 AND email_hash = (SELECT email_hash FROM users WHERE id = $2)
                    RETURNING team_id, role";
        let mut transaction = self.store.database.begin_write().await?;
        let taken: Option<(i64, String)> = sql!(as take, id, user.0, now()).fetch_all(&mut *transaction).await?.pop();
        let (team, role) = taken.ok_or_else(|| WebError::new(StatusCode::NOT_FOUND, "that invitation has ended"))?;
        let join = "INSERT INTO memberships VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        sql!(join, team, user.0, role, PassId::random().0).execute(&mut *transaction).await?;
        Ok(transaction.commit().await.map(|()| TeamId(team))?)
    }

    fn invitations(&self, rows: Vec<Row>) -> Result<Vec<Invitation>, WebError> {
        let invitation = |(id, team_name, sealed, role, expires_at): Row| {
            let email = self.store.key.open(&sealed)?;
            Ok(Invitation { id, team_name, email, role: Role::named(&role)?, expires_at: time(expires_at) })
        };
        rows.into_iter().map(invitation).collect()
    }
}
