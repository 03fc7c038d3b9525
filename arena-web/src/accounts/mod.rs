//! Who is asking. Secrets are random, shown once, and stored only as hashes.

mod codes;
mod invitations;
mod teams;
mod throttle;
mod users;

use std::sync::Arc;

use arena_core::store::StoreError;
use arena_core::{Caller, PassId, TeamId, UserId};
use hmac::{Hmac, Mac};
pub(crate) use invitations::Invitation;
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};
use sqlx::AnyPool;
pub(crate) use teams::{Member, Membership, Role, checked_name};
pub(crate) use throttle::Limit;
use tokio::sync::OnceCell;
pub(crate) use users::Email;

use crate::error::WebError;
use crate::sql::{SqlStore, failure, sql};

/// The hexadecimal digits of a token's hash that are its id.
const ID_DIGITS: usize = 15;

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

/// An API token, without its secret.
pub(crate) struct Token {
    pub id: PassId,
    pub user: UserId,
    pub label: String,
    pub created_at: Timestamp,
}

/// Users, teams and their credentials.
#[derive(Clone)]
pub struct Accounts {
    store: SqlStore,
    hash_key: Arc<OnceCell<String>>,
}

impl Accounts {
    /// Creates the owner and their team on first use.
    pub(crate) async fn open(store: SqlStore) -> Result<Self, StoreError> {
        let accounts = Self { store, hash_key: Arc::default() };
        let owner = sql!("SELECT 1 FROM users WHERE id = $1", Caller::OWNER.user.0);
        if owner.fetch_optional(accounts.readers()).await.map_err(failure)?.is_none() {
            accounts.add_owner(Caller::OWNER, "Owner", "Default").await?;
        }
        Ok(accounts)
    }

    /// Makes a user the owner of a team, creating either if it is new.
    pub async fn add_owner(&self, caller: Caller, user_name: &str, team_name: &str) -> Result<(), StoreError> {
        let (user, team) = (caller.user.0, caller.team.0);
        let mut transaction = self.store.database.begin_write().await.map_err(failure)?;
        for insert in [
            sql!(
                "INSERT INTO users (id, name, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                user,
                user_name,
                now()
            ),
            sql!("INSERT INTO teams VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", team, team_name, now()),
            sql!(
                "INSERT INTO memberships VALUES ($1, $2, 'owner', $3) ON CONFLICT DO NOTHING",
                team,
                user,
                PassId::random().0
            ),
        ] {
            insert.execute(&mut *transaction).await.map_err(failure)?;
        }
        transaction.commit().await.map_err(failure)
    }

    /// A new secret for a member of a team.
    pub async fn issue(&self, kind: Credential, caller: Caller) -> Result<String, StoreError> {
        self.issue_labelled(kind, caller, "").await
    }

    pub(crate) async fn issue_labelled(
        &self,
        kind: Credential,
        caller: Caller,
        label: &str,
    ) -> Result<String, StoreError> {
        let secret = format!("arena_{}_{}", kind.name(), hex::encode(rand::random::<[u8; 24]>()));
        let expires_at = kind.lifetime().map(after);
        let (team, user) = (caller.team.0, caller.user.0);
        for statement in [
            sql!(
                "INSERT INTO credentials VALUES ($1, $2, $3, $4, $5, $6, $7)",
                hash(&secret),
                kind.name(),
                team,
                user,
                now(),
                expires_at,
                label
            ),
            sql!("DELETE FROM credentials WHERE expires_at <= $1", now()),
        ] {
            statement.execute(self.writers()).await.map_err(failure)?;
        }
        Ok(secret)
    }

    /// Whose secret this is, if it is live. The pass is the token itself, or a session's membership.
    pub async fn identify(&self, kind: Credential, secret: &str) -> Result<Option<Caller>, StoreError> {
        let hash = hash(secret);
        let query = "SELECT user_id, team_id, pass FROM credentials JOIN memberships USING (team_id, user_id)
                     WHERE hash = $1 AND kind = $2 AND (expires_at IS NULL OR expires_at > $3)";
        let found = sql!(as query, hash.as_str(), kind.name(), now()).fetch_optional(self.readers()).await;
        Ok(found.map_err(failure)?.map(|(user, team, membership)| {
            let pass = if kind == Credential::ApiToken { token_id(&hash) } else { PassId(membership) };
            Caller { user: UserId(user), team: TeamId(team), pass: Some(pass) }
        }))
    }

    /// Ends a secret. Of any number of simultaneous calls, one learns whose it was.
    pub async fn redeem(&self, kind: Credential, secret: &str) -> Result<Option<Caller>, StoreError> {
        let query = "DELETE FROM credentials WHERE hash = $1 AND kind = $2 AND (expires_at IS NULL OR expires_at > $3)
                     RETURNING user_id, team_id";
        let ended = sql!(as query, hash(secret), kind.name(), now()).fetch_all(self.writers()).await;
        Ok(ended.map_err(failure)?.pop().map(|(user, team)| Caller::new(UserId(user), TeamId(team))))
    }

    /// Has a session act in another of its user's teams.
    pub(crate) async fn switch(&self, session: &str, to: Caller) -> Result<(), WebError> {
        self.role(to).await?;
        let update = "UPDATE credentials SET team_id = $1 WHERE hash = $2 AND kind = 'session' AND user_id = $3";
        sql!(update, to.team.0, hash(session), to.user.0).execute(self.writers()).await?;
        Ok(())
    }

    /// Oldest first.
    pub(crate) async fn tokens(&self, team: TeamId) -> Result<Vec<Token>, WebError> {
        let query = "SELECT hash, user_id, label, created_at FROM credentials WHERE team_id = $1 AND kind = 'api' ORDER BY created_at";
        let rows: Vec<(String, _, _, _)> = sql!(as query, team.0).fetch_all(self.readers()).await?;
        let token = |(hash, user, label, at): (String, _, _, _)| Token {
            id: token_id(&hash),
            user: UserId(user),
            label,
            created_at: time(at),
        };
        Ok(rows.into_iter().map(token).collect())
    }

    pub(crate) async fn delete_token(&self, team: TeamId, id: PassId) -> Result<(), WebError> {
        let delete = "DELETE FROM credentials WHERE team_id = $1 AND kind = 'api' AND hash LIKE $2";
        sql!(delete, team.0, format!("{:0ID_DIGITS$x}%", id.0)).execute(self.writers()).await?;
        Ok(())
    }

    /// For what is looked up but could be guessed, such as an address.
    async fn keyed_hash(&self, text: &str) -> Result<String, WebError> {
        let key = self.hash_key.get_or_try_init(|| self.store.secret("accounts-key")).await?;
        Ok(hex::encode(mac(key, text.as_bytes()).finalize().into_bytes()))
    }

    fn readers(&self) -> &AnyPool {
        &self.store.database.readers
    }

    fn writers(&self) -> &AnyPool {
        &self.store.database.writers
    }
}

pub(crate) fn mac(key: &str, message: &[u8]) -> Hmac<Sha256> {
    Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length").chain_update(message)
}

fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

fn token_id(hash: &str) -> PassId {
    PassId(hash.get(..ID_DIGITS).and_then(|digits| i64::from_str_radix(digits, 16).ok()).unwrap_or_default())
}

fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

fn after(lifetime: SignedDuration) -> i64 {
    (Timestamp::now() + lifetime).as_microsecond()
}

fn time(micros: i64) -> Timestamp {
    Timestamp::from_microsecond(micros).unwrap_or_default()
}
