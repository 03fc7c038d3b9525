//! The dialog that connects an agent.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;

use crate::app::App;
use crate::error::WebError;
use crate::extract::{Fields, InBrowser, Visitor};
use crate::pages::Refusal;

struct Agent {
    name: &'static str,
    place: &'static str,
    /// With `{origin}` and `{token}` to fill in.
    text: &'static str,
}

const AGENTS: [Agent; 4] = [
    Agent {
        name: "Claude Code",
        place: "Run this in a terminal",
        text: "claude mcp add --transport http arena {origin}/mcp --header \"Authorization: Bearer {token}\"",
    },
    Agent {
        name: "Codex",
        place: "Add this to ~/.codex/config.toml",
        text: "[mcp_servers.arena]\nurl = \"{origin}/mcp\"\nhttp_headers = { Authorization = \"Bearer {token}\" }",
    },
    Agent {
        name: "Cursor",
        place: "Add this to ~/.cursor/mcp.json",
        text: "{\"mcpServers\": {\"arena\": {\"url\": \"{origin}/mcp\", \"headers\": {\"Authorization\": \"Bearer {token}\"}}}}",
    },
    Agent {
        name: "Another agent",
        place: "Give it this",
        text: "Read {origin}/llms.txt and set Arena up as it says. The token is {token}",
    },
];

const PROMPTS: [&str; 4] = [
    "Ask Arena what it would cost to find the work emails in leads.csv. Spend nothing yet.",
    "With Arena, compare every vendor on 50 rows of leads.csv for at most $5, and tell me which to buy.",
    "With Arena, search papers on protein folding at the free sources, and compare their links.",
    "Use Arena to check whether +44 20 7946 0958 is a valid number.",
];

#[derive(Template, WebTemplate)]
#[template(path = "account/setup.html")]
pub struct Dialog {
    origin: String,
    is_signed_in: bool,
    needs_name: bool,
}

#[derive(Template, WebTemplate)]
#[template(path = "account/instructions.html")]
pub struct Instructions {
    place: &'static str,
    /// What comes before the token, the token, and the rest.
    parts: [String; 3],
}

pub async fn dialog(State(app): State<App>, Visitor(caller): Visitor) -> Result<Dialog, WebError> {
    let needs_name = match caller {
        Some(me) => app.accounts.memberships(me.user).await?.iter().any(|it| it.team == me.team && it.name.is_empty()),
        None => false,
    };
    Ok(Dialog { origin: app.address("").await?, is_signed_in: caller.is_some(), needs_name })
}

pub async fn instructions(
    State(app): State<App>,
    browser: Result<InBrowser, WebError>,
    fields: Fields,
) -> Result<Instructions, Refusal> {
    let (caller, agent) = (browser?.caller, AGENTS.iter().find(|agent| agent.name == fields.text("agent")));
    let agent = agent.ok_or_else(|| WebError::invalid("choose an agent"))?;
    if let Some(name) = fields.all("name").next() {
        app.accounts.rename(caller, name).await?;
    }
    let text = agent.text.replace("{origin}", &app.address("").await?);
    let (before, after) = text.split_once("{token}").unwrap_or_default();
    Ok(Instructions {
        place: agent.place,
        parts: [before.into(), app.create_token(caller, agent.name).await?, after.into()],
    })
}
