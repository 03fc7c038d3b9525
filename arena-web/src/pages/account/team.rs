//! The team's page: its members, invitations and tokens, and the user's other teams.

use arena_core::{Caller, UserId};
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::{IntoResponse, Response};

use crate::accounts::{Email, Invitation, Member, Role, Token};
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, InBrowser, Visitor};
use crate::pages::{Refusal, Shell, assets, parts};

#[derive(Template, WebTemplate)]
#[template(path = "account/team.html")]
pub struct Page {
    shell: Shell,
    view: Option<View>,
}

#[derive(Template, WebTemplate)]
#[template(path = "account/members.html")]
struct View {
    me: Caller,
    name: String,
    role: Role,
    members: Vec<Member>,
    invited: Vec<Invitation>,
    /// To this user, from other teams.
    offers: Vec<Invitation>,
    tokens: Vec<Token>,
    outcome: Outcome,
}

enum Outcome {
    Nothing,
    /// Shown this once.
    Token(String),
    /// With how they get in, if no mail tells them.
    Invited(Option<String>),
    /// The header has changed too.
    Moved,
}

pub async fn page(State(app): State<App>, Visitor(caller): Visitor) -> Result<Page, WebError> {
    let view = match caller {
        Some(caller) => Some(View::read(&app, caller, Outcome::Nothing).await?),
        None => None,
    };
    Ok(Page { shell: Shell::new(&app, caller, "/team").await?, view })
}

pub async fn change(
    State(app): State<App>,
    browser: Result<InBrowser, WebError>,
    fields: Fields,
) -> Result<Response, Refusal> {
    let browser = browser?;
    Ok(match apply(&app, &browser, &fields).await? {
        Outcome::Moved => [("hx-refresh", "true")].into_response(),
        outcome => View::read(&app, browser.caller, outcome).await?.into_response(),
    })
}

async fn apply(app: &App, InBrowser { caller, session }: &InBrowser, fields: &Fields) -> Result<Outcome, WebError> {
    let (accounts, caller, name) = (&app.accounts, *caller, fields.text("name"));
    let enter = async |team| accounts.switch(session, Caller::new(caller.user, team)).await;
    match fields.text("do") {
        "switch" => enter(fields.parse("team")?).await?,
        "create" => enter(accounts.create_team(caller.user, name).await?.team).await?,
        "join" => enter(accounts.accept(caller.user, fields.parse("invitation")?).await?).await?,
        "rename" => accounts.rename(caller, name).await?,
        "remove" => app.remove_member(caller, fields.parse("user")?).await?,
        "role" => {
            accounts.require(caller, Role::Owner).await?;
            accounts
                .set_role(Caller::new(fields.parse("user")?, caller.team), Some(Role::named(fields.text("role"))?))
                .await?
        }
        "delete" if name.trim() == View::read(app, caller, Outcome::Nothing).await?.name => {
            app.delete_team(caller).await?
        }
        "delete" => return Err(WebError::invalid("type the team's name to delete it")),
        "invite" => {
            return invite(app, caller, &fields.text("email").parse()?, Role::named(fields.text("role"))?).await;
        }
        "withdraw" => return accounts.withdraw(caller, fields.parse("invitation")?).await.map(|()| Outcome::Nothing),
        "token" => return app.create_token(caller, name).await.map(Outcome::Token),
        "revoke" => return app.revoke_token(caller, fields.parse("token")?).await.map(|()| Outcome::Nothing),
        _ => return Err(WebError::invalid("there is no such change")),
    }
    Ok(Outcome::Moved)
}

async fn invite(app: &App, caller: Caller, email: &Email, role: Role) -> Result<Outcome, WebError> {
    app.accounts.invite(caller, email, role).await?;
    let (auth, address) = (&app.site.services.auth, app.address("/team").await?);
    let Some(mailer) = &auth.email else {
        let how = if auth.doors().next().is_some() {
            format!("Ask them to sign in at {address}")
        } else {
            "The operator can print a sign-in link for them with arena login --email".into()
        };
        return Ok(Outcome::Invited(Some(how)));
    };
    // The team's name is left out, since a stranger could put any words in it.
    let by = app.accounts.email(caller.user).await?.map_or("The owner".into(), |it| it.to_string());
    mailer.send(
        email,
        "An invitation to Arena",
        format!("{by} has invited you to a team.\n\nSign in with this address within 14 days:\n{address}\n"),
    );
    Ok(Outcome::Invited(None))
}

impl View {
    async fn read(app: &App, me: Caller, outcome: Outcome) -> Result<Self, WebError> {
        let (accounts, role) = (&app.accounts, app.accounts.role(me).await?);
        let name = accounts.memberships(me.user).await?.into_iter().find(|it| it.team == me.team).map(|it| it.name);
        let offers = match accounts.email(me.user).await? {
            Some(email) => accounts.invitations_for(&email).await?,
            None => Vec::new(),
        };
        let mut tokens = accounts.tokens(me.team).await?;
        tokens.retain(|token| token.user == me.user || role >= Role::Admin);
        let (members, invited) = (accounts.members(me.team).await?, accounts.invitations_by(me.team).await?);
        Ok(Self { me, name: name.unwrap_or_default(), role, members, invited, offers, tokens, outcome })
    }

    fn holder(&self, user: &UserId) -> &str {
        self.members.iter().find(|member| member.user == *user).map_or("", Member::name)
    }

    fn is_fixed(&self, member: &Member) -> bool {
        Caller::new(member.user, self.me.team) == Caller::OWNER
    }
}
