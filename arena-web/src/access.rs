//! Granting and ending access. The engine is told first, so that nothing is spent on what is about to be deleted.

use arena_core::{Caller, PassId, UserId};
use axum::http::StatusCode;

use crate::accounts::{Credential, Role, checked_name};
use crate::app::App;
use crate::error::WebError;

const MOST_TOKENS: usize = 100;

impl App {
    pub(crate) async fn create_token(&self, caller: Caller, label: &str) -> Result<String, WebError> {
        if self.accounts.tokens(caller.team).await?.iter().filter(|token| token.user == caller.user).count()
            >= MOST_TOKENS
        {
            return Err(WebError::invalid(format!("you can have at most {MOST_TOKENS} tokens in a team; revoke one")));
        }
        Ok(self.accounts.issue_labelled(Credential::ApiToken, caller, checked_name(label)?).await?)
    }

    pub(crate) async fn revoke_token(&self, caller: Caller, id: PassId) -> Result<(), WebError> {
        let token = self.accounts.tokens(caller.team).await?.into_iter().find(|token| token.id == id);
        let token = token.ok_or_else(|| WebError::new(StatusCode::NOT_FOUND, "there is no such token"))?;
        self.accounts.require(caller, if token.user == caller.user { Role::Member } else { Role::Admin }).await?;
        self.arena.revoke(caller.team, &[id]).await?;
        self.accounts.delete_token(caller.team, id).await
    }

    /// Anyone may leave. An admin may remove a member, and an owner anyone.
    pub(crate) async fn remove_member(&self, caller: Caller, user: UserId) -> Result<(), WebError> {
        let member = Caller::new(user, caller.team);
        let least = match self.accounts.role(member).await? {
            _ if member == caller => Role::Member,
            Role::Member => Role::Admin,
            _ => Role::Owner,
        };
        self.accounts.require(caller, least).await?;
        // It fails here if they are the last owner, before anything is revoked for good.
        self.accounts.set_role(member, Some(Role::Member)).await?;
        self.arena.revoke(caller.team, &self.passes(caller, Some(user)).await?).await?;
        self.accounts.set_role(member, None).await
    }

    pub(crate) async fn delete_team(&self, caller: Caller) -> Result<(), WebError> {
        self.accounts.require(caller, Role::Owner).await?;
        if caller.team == Caller::OWNER.team {
            return Err(WebError::new(StatusCode::CONFLICT, "the installation's first team cannot be deleted"));
        }
        let members: Vec<_> = self.accounts.members(caller.team).await?.iter().map(|member| member.user).collect();
        self.arena.revoke(caller.team, &self.passes(caller, None).await?).await?;
        self.arena.erase(caller.team, &members).await?;
        self.accounts.delete_team(caller.team).await
    }

    /// Those of the caller's team, or of one user in it.
    async fn passes(&self, caller: Caller, only: Option<UserId>) -> Result<Vec<PassId>, WebError> {
        let (members, tokens) = (self.accounts.members(caller.team).await?, self.accounts.tokens(caller.team).await?);
        let all = members.iter().map(|it| (it.user, it.pass)).chain(tokens.iter().map(|it| (it.user, it.id)));
        Ok(all.filter(|(user, _)| only.is_none_or(|only| only == *user)).map(|(_, pass)| pass).collect())
    }
}
