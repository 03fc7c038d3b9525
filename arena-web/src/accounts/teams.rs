//! Teams and their members. Every team keeps an owner.

use arena_core::{Caller, PassId, TeamId, UserId};
use axum::http::StatusCode;
use sqlx::{Any, Transaction};

use super::{Accounts, Email};
use crate::error::WebError;
use crate::sql::sql;

const MOST_TEAMS: usize = 50;

/// Each may do all that the one before may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Member,
    /// Keys, invitations, members and everyone's tokens.
    Admin,
    /// Roles, and deleting the team.
    Owner,
}

/// One of a user's teams.
pub struct Membership {
    pub team: TeamId,
    /// Empty until it is given one.
    pub name: String,
    pub role: Role,
}

/// One of a team's users.
pub struct Member {
    pub user: UserId,
    /// The installation's owner may have none.
    pub email: Option<Email>,
    pub role: Role,
    pub pass: PassId,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Member, Self::Admin, Self::Owner];

    pub fn name(self) -> &'static str {
        match self {
            Self::Member => "member",
            Self::Admin => "admin",
            Self::Owner => "owner",
        }
    }

    pub fn named(name: &str) -> Result<Self, WebError> {
        Self::ALL
            .into_iter()
            .find(|role| role.name() == name)
            .ok_or_else(|| WebError::invalid("a role is member, admin or owner"))
    }
}

impl Member {
    pub fn name(&self) -> &str {
        self.email.as_ref().map_or("The installation's owner", Email::as_str)
    }
}

impl Accounts {
    /// Oldest team first.
    pub(crate) async fn memberships(&self, user: UserId) -> Result<Vec<Membership>, WebError> {
        let query = "SELECT id, name, role FROM memberships JOIN teams ON id = team_id WHERE user_id = $1 ORDER BY created_at, id";
        let rows: Vec<(_, _, String)> = sql!(as query, user.0).fetch_all(self.readers()).await?;
        rows.into_iter()
            .map(|(team, name, role)| Ok(Membership { team: TeamId(team), name, role: Role::named(&role)? }))
            .collect()
    }

    pub(crate) async fn members(&self, team: TeamId) -> Result<Vec<Member>, WebError> {
        let query = "SELECT id, sealed, role, pass FROM memberships JOIN users ON id = user_id WHERE team_id = $1 ORDER BY created_at, id";
        let rows = sql!(as query, team.0).fetch_all(self.readers()).await?;
        let member = |(user, email, role, pass): (_, _, String, _)| {
            Ok(Member {
                user: UserId(user),
                email: self.unsealed(email)?,
                role: Role::named(&role)?,
                pass: PassId(pass),
            })
        };
        rows.into_iter().map(member).collect()
    }

    /// Every team's id and name.
    pub(crate) async fn teams(&self) -> Result<Vec<(TeamId, String)>, WebError> {
        let rows: Vec<_> =
            sqlx::query_as("SELECT id, name FROM teams ORDER BY created_at, id").fetch_all(self.readers()).await?;
        Ok(rows.into_iter().map(|(id, name)| (TeamId(id), name)).collect())
    }

    pub(crate) async fn role(&self, caller: Caller) -> Result<Role, WebError> {
        let membership = self.memberships(caller.user).await?.into_iter().find(|it| it.team == caller.team);
        membership
            .map(|it| it.role)
            .ok_or_else(|| WebError::new(StatusCode::NOT_FOUND, "there is no such member of this team"))
    }

    /// The caller's role, if it is at least this one.
    pub(crate) async fn require(&self, caller: Caller, least: Role) -> Result<Role, WebError> {
        let refusal = || WebError::new(StatusCode::FORBIDDEN, format!("only a team's {} can do that", least.name()));
        Some(self.role(caller).await?).filter(|role| *role >= least).ok_or_else(refusal)
    }

    pub(crate) async fn create_team(&self, user: UserId, name: &str) -> Result<Caller, WebError> {
        if self.memberships(user).await?.len() >= MOST_TEAMS {
            return Err(WebError::invalid(format!("a user can be in at most {MOST_TEAMS} teams")));
        }
        let owner = Caller::new(user, TeamId::random());
        Ok(self.add_owner(owner, "", checked_name(name)?).await.map(|()| owner)?)
    }

    pub(crate) async fn rename(&self, caller: Caller, name: &str) -> Result<(), WebError> {
        self.require(caller, Role::Admin).await?;
        Ok(sql!("UPDATE teams SET name = $1 WHERE id = $2", checked_name(name)?, caller.team.0)
            .execute(self.writers())
            .await
            .map(drop)?)
    }

    /// Gives a member another role or, with none, removes them and their tokens. Their sessions move to another of their teams.
    pub(crate) async fn set_role(&self, member: Caller, role: Option<Role>) -> Result<(), WebError> {
        let (user, team) = (member.user.0, member.team.0);
        let mut transaction = self.lock(member.team).await?;
        if role != Some(Role::Owner) {
            let others =
                sql!("SELECT 1 FROM memberships WHERE team_id = $1 AND user_id <> $2 AND role = 'owner'", team, user);
            if member == Caller::OWNER || others.fetch_optional(&mut *transaction).await?.is_none() {
                return Err(WebError::new(StatusCode::CONFLICT, "this team needs that owner"));
            }
        }
        let statements = match role {
            Some(role) => vec![sql!(
                "UPDATE memberships SET role = $3 WHERE team_id = $1 AND user_id = $2",
                team,
                user,
                role.name()
            )],
            None => vec![
                sql!(concat!(move_sessions!(), " AND user_id = $2"), team, user),
                sql!("DELETE FROM memberships WHERE team_id = $1 AND user_id = $2", team, user),
            ],
        };
        for statement in statements {
            statement.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Also deletes the users who are left with no team.
    pub(crate) async fn delete_team(&self, team: TeamId) -> Result<(), WebError> {
        let mut transaction = self.lock(team).await?;
        let leaving = "DELETE FROM users WHERE id IN (SELECT user_id FROM memberships WHERE team_id = $1)
                       AND NOT EXISTS (SELECT 1 FROM memberships WHERE user_id = users.id AND team_id <> $1)";
        for statement in [move_sessions!(), leaving, "DELETE FROM teams WHERE id = $1"] {
            sql!(statement, team.0).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Two owners who step down at once must not each count on the other.
    async fn lock(&self, team: TeamId) -> Result<Transaction<'static, Any>, WebError> {
        let mut transaction = self.store.database.begin_write().await?;
        sql!("UPDATE teams SET name = name WHERE id = $1", team.0).execute(&mut *transaction).await?;
        Ok(transaction)
    }
}

macro_rules! move_sessions {
    () => {
        "UPDATE credentials SET team_id = COALESCE(
             (SELECT MIN(team_id) FROM memberships WHERE user_id = credentials.user_id AND team_id <> $1), $1)
         WHERE kind = 'session' AND team_id = $1"
    };
}
use move_sessions;

/// Of a team or a token.
pub fn checked_name(name: &str) -> Result<&str, WebError> {
    let is_name = |name: &&str| (1..=60).contains(&name.chars().count()) && !name.contains(char::is_control);
    Some(name.trim()).filter(is_name).ok_or_else(|| WebError::invalid("a name has 1 to 60 characters"))
}
