//! Who is asking. Secrets are random, shown once, and stored only as hashes.

use arena_core::store::StoreError;
use arena_core::{Caller, TeamId, UserId};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use crate::sql::{Database, failure};

/// What a secret is good for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Credential {
    /// `Authorization: Bearer`.
    ApiToken,
    /// A browser's cookie.
    Session,
    /// The code in a sign-in link, which can be traded once for a session.
    SignIn,
}

impl Credential {
    fn name(self) -> &'static str {
        match self {
            Self::ApiToken => "api",
            Self::Session => "session",
            Self::SignIn => "signin",
        }
    }

    pub(crate) fn lifetime(self) -> Option<SignedDuration> {
        match self {
            Self::ApiToken => None,
            Self::Session => Some(SignedDuration::from_hours(30 * 24)),
            Self::SignIn => Some(SignedDuration::from_mins(30)),
        }
    }
}

/// Users, teams and their credentials.
#[derive(Clone)]
pub struct Accounts {
    database: Database,
}

impl Accounts {
    /// Creates the owner and their team on first use.
    pub(crate) async fn open(database: Database) -> Result<Self, StoreError> {
        let accounts = Self { database };
        let owner = sqlx::query("SELECT 1 FROM users WHERE id = $1").bind(Caller::OWNER.user.0);
        if owner.fetch_optional(&accounts.database.readers).await.map_err(failure)?.is_none() {
            accounts.add_owner(Caller::OWNER, "Owner", "Default").await?;
        }
        Ok(accounts)
    }

    /// Makes a user the owner of a team, creating either if it is new.
    pub async fn add_owner(&self, caller: Caller, user_name: &str, team_name: &str) -> Result<(), StoreError> {
        let (Caller { user, team }, now) = (caller, Timestamp::now().as_microsecond());
        let mut transaction = self.database.begin_write().await.map_err(failure)?;
        for insert in [
            sqlx::query("INSERT INTO users VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
                .bind(user.0)
                .bind(user_name)
                .bind(now),
            sqlx::query("INSERT INTO teams VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
                .bind(team.0)
                .bind(team_name)
                .bind(now),
            sqlx::query("INSERT INTO memberships VALUES ($1, $2, 'owner') ON CONFLICT DO NOTHING")
                .bind(team.0)
                .bind(user.0),
        ] {
            insert.execute(&mut *transaction).await.map_err(failure)?;
        }
        transaction.commit().await.map_err(failure)
    }

    /// A new secret for a member of a team.
    pub async fn issue(&self, kind: Credential, caller: Caller) -> Result<String, StoreError> {
        let secret = format!("arena_{}_{}", kind.name(), hex::encode(rand::random::<[u8; 24]>()));
        let now = Timestamp::now();
        let expires_at = kind.lifetime().map(|lifetime| (now + lifetime).as_microsecond());
        let insert = sqlx::query("INSERT INTO credentials VALUES ($1, $2, $3, $4, $5, $6)")
            .bind(hash(&secret))
            .bind(kind.name());
        let insert = insert.bind(caller.team.0).bind(caller.user.0).bind(now.as_microsecond()).bind(expires_at);
        let tidy = sqlx::query("DELETE FROM credentials WHERE expires_at <= $1").bind(now.as_microsecond());
        for statement in [insert, tidy] {
            statement.execute(&self.database.writers).await.map_err(failure)?;
        }
        Ok(secret)
    }

    /// Whose secret this is, if it is live.
    pub async fn identify(&self, kind: Credential, secret: &str) -> Result<Option<Caller>, StoreError> {
        let sql = "SELECT user_id, team_id FROM credentials WHERE hash = $1 AND kind = $2 AND (expires_at IS NULL OR expires_at > $3)";
        look_up(sql, kind, secret, &self.database.readers).await
    }

    /// Ends a secret. Of any number of simultaneous calls, one learns whose it was.
    pub async fn redeem(&self, kind: Credential, secret: &str) -> Result<Option<Caller>, StoreError> {
        let sql = "DELETE FROM credentials WHERE hash = $1 AND kind = $2 AND (expires_at IS NULL OR expires_at > $3) RETURNING user_id, team_id";
        look_up(sql, kind, secret, &self.database.writers).await
    }
}

async fn look_up(
    sql: &'static str,
    kind: Credential,
    secret: &str,
    pool: &sqlx::AnyPool,
) -> Result<Option<Caller>, StoreError> {
    let query = sqlx::query_as(sql).bind(hash(secret)).bind(kind.name()).bind(Timestamp::now().as_microsecond());
    Ok(query
        .fetch_all(pool)
        .await
        .map_err(failure)?
        .pop()
        .map(|(user, team)| Caller { user: UserId(user), team: TeamId(team) }))
}

fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
