//! People. An account is found by its verified address, whichever way that was proved.

use std::fmt;
use std::str::FromStr;

use arena_core::{Caller, TeamId, UserId};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Accounts, now};
use crate::error::WebError;
use crate::sql::sql;

/// An address in lower case. It is ASCII, so that no two spellings fold into one account.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Email(String);

/// Someone who has proved an address.
pub struct Arrival {
    pub caller: Caller,
    pub is_new: bool,
}

impl Accounts {
    pub(crate) async fn user_of(&self, email: &Email) -> Result<Option<UserId>, WebError> {
        let query = sql!(as "SELECT id FROM users WHERE email_hash = $1", self.keyed_hash(&email.0).await?);
        Ok(query.fetch_optional(self.readers()).await?.map(|(id,)| UserId(id)))
    }

    pub(crate) async fn email(&self, user: UserId) -> Result<Option<Email>, WebError> {
        let row = sql!(as "SELECT sealed FROM users WHERE id = $1", user.0).fetch_optional(self.readers()).await?;
        self.unsealed(row.and_then(|(sealed,)| sealed))
    }

    pub(super) fn unsealed(&self, email: Option<String>) -> Result<Option<Email>, WebError> {
        Ok(email.map(|sealed| self.store.key.open(&sealed)).transpose()?)
    }

    /// Lets the installation's owner sign in like anyone else.
    pub(crate) async fn name_owner(&self, email: &Email) -> Result<(), WebError> {
        match self.user_of(email).await? {
            Some(user) if user == Caller::OWNER.user => Ok(()),
            Some(_) => Err(WebError::invalid("auth.owner_email is the address of another user")),
            None => {
                let (hash, sealed) = (self.keyed_hash(&email.0).await?, self.store.key.seal(email)?);
                let update = sql!(
                    "UPDATE users SET email_hash = $1, sealed = $2 WHERE id = $3",
                    hash,
                    sealed,
                    Caller::OWNER.user.0
                );
                Ok(update.execute(self.writers()).await.map(drop)?)
            }
        }
    }

    /// Whether the address has a team or an invitation to one.
    pub(crate) async fn is_expected(&self, email: &Email) -> Result<bool, WebError> {
        let has_team = match self.user_of(email).await? {
            Some(user) => !self.memberships(user).await?.is_empty(),
            None => false,
        };
        Ok(has_team || !self.invitations_for(email).await?.is_empty())
    }

    /// Takes in a verified address. Someone without a team joins the first that invited them, or gets one to name.
    pub(crate) async fn admit(&self, email: &Email, is_open: bool) -> Result<Arrival, WebError> {
        if !is_open && !self.is_expected(email).await? {
            return Err(WebError::new(
                StatusCode::FORBIDDEN,
                "sign-up is by invitation; ask a team's admin to invite this address",
            ));
        }
        let (hash, sealed) = (self.keyed_hash(&email.0).await?, self.store.key.seal(email)?);
        let insert = sql!(
            "INSERT INTO users VALUES ($1, '', $2, $3, $4) ON CONFLICT DO NOTHING",
            UserId::random().0,
            now(),
            hash,
            sealed
        );
        let is_new = insert.execute(self.writers()).await?.rows_affected() == 1;
        let user = self.user_of(email).await?.ok_or_else(|| WebError::internal("a new user is missing"))?;
        let team = match (self.memberships(user).await?.first(), self.invitations_for(email).await?.first()) {
            (Some(membership), _) => membership.team,
            (None, Some(invitation)) => self.accept(user, invitation.id).await?,
            (None, None) => {
                let team = TeamId::random();
                self.add_owner(Caller::new(user, team), "", "").await.map(|()| team)?
            }
        };
        Ok(Arrival { caller: Caller::new(user, team), is_new })
    }
}

impl Email {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn domain(&self) -> &str {
        self.0.rsplit('@').next().unwrap_or_default()
    }
}

impl FromStr for Email {
    type Err = WebError;

    fn from_str(text: &str) -> Result<Self, WebError> {
        let text = text.trim();
        let is_address = text.is_ascii() && !text.contains('"') && text.parse::<lettre::Address>().is_ok();
        is_address
            .then(|| Self(text.to_ascii_lowercase()))
            .ok_or_else(|| WebError::invalid("that is not an email address"))
    }
}

impl TryFrom<String> for Email {
    type Error = WebError;

    fn try_from(text: String) -> Result<Self, WebError> {
        text.parse()
    }
}

impl fmt::Display for Email {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
