//! What an operator does about teams, tokens and requests.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use arena_core::{Caller, TeamId};
use rmcp::ServiceExt;
use serde_json::Value;

use super::args::{CreditChange, Format, TokenChange};
use super::sink::Sink;
use super::{BadInput, ME, say};
use crate::App;
use crate::accounts::Email;
use crate::api::mcp::Tools;

/// Someone whose address the operator vouches for, or else the owner.
pub async fn user(app: &App, email: Option<Email>) -> Result<Caller> {
    Ok(match email {
        Some(email) => app.accounts.admit(&email, true).await?.caller,
        None => ME,
    })
}

pub async fn credit(app: &App, team: Option<TeamId>, change: Option<CreditChange>) -> Result<()> {
    let team = team.unwrap_or(ME.team);
    ensure!(
        !app.accounts.members(team).await?.is_empty(),
        BadInput("there is no such team; `arena teams` lists them".into())
    );
    let account = match change {
        Some(CreditChange::Add { usd }) => app.arena.grant(team, usd).await?,
        None => app.arena.account(team).await?,
    };
    Ok(writeln!(io::stdout(), "Balance: {}", account.balance)?)
}

pub async fn list(app: &App, sink: Sink) -> Result<()> {
    let mut rows = Vec::new();
    for (team, name) in app.accounts.teams().await? {
        let members: Vec<_> = app.accounts.members(team).await?.iter().map(|it| it.name().to_owned()).collect();
        rows.push([team.to_string(), name, app.arena.account(team).await?.balance.to_string(), members.join(", ")]);
    }
    write(sink, ["id", "name", "balance", "members"], rows)
}

pub async fn tokens(app: &App, change: Option<TokenChange>, sink: Sink) -> Result<()> {
    if let Some(TokenChange::Revoke { id }) = change {
        app.revoke_token(ME, id).await?;
        say!("Revoked.");
        return Ok(());
    }
    let tokens = app.accounts.tokens(ME.team).await?.into_iter();
    write(
        sink,
        ["id", "name", "created"],
        tokens.map(|it| [it.id.to_string(), it.label, format!("{:.0}", it.created_at)]).collect(),
    )
}

pub async fn requests(app: &App, sink: Sink) -> Result<()> {
    let rows = app.store.requests().await?.into_iter().map(|(at, it)| {
        let task = it.capability.map(|task| task.to_string());
        [Some(format!("{at:.0}")), Some(it.missing), task, it.contact, it.details].map(Option::unwrap_or_default)
    });
    write(sink, ["at", "missing", "task", "contact", "details"], rows.collect())
}

pub async fn mcp(app: &App) -> Result<()> {
    Tools { app: app.clone(), caller: ME }.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

fn write<const N: usize>(mut sink: Sink, headings: [&str; N], rows: Vec<[String; N]>) -> Result<()> {
    if sink.format == Format::Json {
        return sink
            .json(&rows.into_iter().map(|row| headings.into_iter().zip(row).collect::<Value>()).collect::<Value>());
    }
    sink.rows(&headings, rows)?;
    sink.finish()
}
