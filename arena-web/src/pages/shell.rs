//! What every page has around its content.

use std::sync::Arc;

use arena_core::{Caller, Micros, RunId, TeamId, UserId};
use serde_json::{Value, json};

use super::parts;
use crate::accounts::{Email, Membership};
use crate::app::App;
use crate::error::WebError;
use crate::extract::InBrowser;
use crate::site::Site;

pub struct Shell {
    /// The path of the page.
    pub here: &'static str,
    pub site: Arc<Site>,
    pub is_demo: bool,
    pub is_tracked: bool,
    /// These two are absent for a visitor who has not signed in.
    pub balance: Option<Micros>,
    pub me: Option<Me>,
}

pub struct Me {
    user: UserId,
    pub team: TeamId,
    pub email: Option<Email>,
    pub teams: Vec<Membership>,
}

impl Shell {
    pub async fn new(app: &App, caller: Option<Caller>, here: &'static str) -> Result<Self, WebError> {
        let (mut balance, mut me) = (None, None);
        if let Some(Caller { user, team, .. }) = caller {
            balance = Some(app.arena.account(team).await?.balance);
            me = Some(Me {
                user,
                team,
                email: app.accounts.email(user).await?,
                teams: app.accounts.memberships(user).await?,
            });
        }
        Ok(Self {
            here,
            site: app.site.clone(),
            is_demo: app.is_demo(),
            is_tracked: app.analytics.is_on(),
            balance,
            me,
        })
    }

    /// How to call the program so that it acts on this installation.
    pub fn command(&self) -> &'static str {
        if self.is_demo { "arena --demo" } else { "arena" }
    }

    /// A guest gets no widget, and the pages where secrets are typed get nothing at all.
    pub fn intercom(&self) -> Option<Value> {
        let intercom = self.site.services.intercom.as_ref().filter(|_| !["/keys", "/team"].contains(&self.here))?;
        let Some((me, team)) = self.me.as_ref().and_then(|me| Some((me, me.membership()?))) else {
            return Some(json!({}));
        };
        let mut widget = intercom.widget(me.email.as_ref(), team);
        widget["user"] = json!(me.user);
        Some(widget)
    }
}

impl Me {
    fn membership(&self) -> Option<&Membership> {
        self.teams.iter().find(|it| it.team == self.team)
    }

    pub fn team_name(&self) -> &str {
        parts::team(self.membership().map_or("", |it| &it.name))
    }
}

/// For a link to a run that the user made in another of their teams: moves their session there, and says whether it did.
pub async fn follow_run(app: &App, browser: Option<InBrowser>, run: Option<RunId>) -> Result<bool, WebError> {
    let Some((InBrowser { caller, session }, run)) = browser.zip(run) else { return Ok(false) };
    for other in app.accounts.memberships(caller.user).await?.iter().filter(|it| it.team != caller.team) {
        let there = Caller::new(caller.user, other.team);
        if app.arena.run(there, run).await.is_ok() {
            return app.accounts.switch(&session, there).await.map(|()| true);
        }
    }
    Ok(false)
}
