//! The leaderboards as downloads.

use arena_core::insights::{Figure, LEAST_SAMPLES, Pilot, PilotRow, Standing, WINDOW};
use arena_core::{Family, Task, TeamId};
use axum::extract::State;
use axum::handler::Handler;
use axum::{Extension, Json};
use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::error::WebError;
use crate::extract::{self, Params, Visitor};
use crate::routes::Routes;

#[rustfmt::skip]
pub fn routes() -> Routes {
    let of = |family| download.layer(Extension(family));
    Routes::default()
        .get("/arena/insights", of(Family::Enrich)).public().asks::<Choice>().gives::<Insights>("The enrichment leaderboards")
        .get("/web-arena/api/leaderboard", of(Family::Web)).public().asks::<Choice>().gives::<Insights>("The web leaderboards")
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Scope {
    Public,
    Team,
}

#[derive(Deserialize, JsonSchema)]
struct Choice {
    scope: Option<Scope>,
}

#[derive(Serialize, JsonSchema)]
pub struct Insights {
    status: &'static str,
    scope: Scope,
    simulated: bool,
    version: u32,
    #[schemars(with = "Option<String>")]
    updated_at: Option<Timestamp>,
    window: Window,
    filters: Filters,
    pub rows: Vec<Standing>,
    verification: Option<Verification>,
}

#[derive(Serialize, JsonSchema)]
struct Window {
    days: i64,
    #[schemars(with = "Option<String>")]
    from: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    to: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    first_day: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    last_day: Option<Timestamp>,
}

#[derive(Serialize, JsonSchema)]
struct Filters {
    calls: &'static str,
    minimum_samples: u32,
    excluded: [&'static str; 4],
    vendor_faults: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct Verification {
    run_id: String,
    #[schemars(with = "String")]
    sampled_from: Date,
    #[schemars(with = "String")]
    sampled_to: Date,
    #[schemars(with = "String")]
    checked_on: Date,
    rows: Vec<Validity>,
}

#[derive(Serialize, JsonSchema)]
struct Validity {
    capability: Task,
    input: String,
    endpoint_id: String,
    verifiers: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    validity_rate: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format_validity_rate: Option<Figure>,
}

async fn download(
    State(app): State<App>,
    Extension(family): Extension<Family>,
    Visitor(caller): Visitor,
    Params(Choice { scope }): Params<Choice>,
) -> Result<Json<Insights>, WebError> {
    let team = match (scope, caller) {
        (Some(Scope::Team), None) => return Err(extract::unauthorized()),
        (Some(Scope::Public), _) => None,
        (_, caller) => caller.map(|caller| caller.team),
    };
    Ok(Json(Insights::read(&app, team, &Vec::from_iter(family.tasks())).await?))
}

impl Insights {
    pub async fn read(app: &App, team: Option<TeamId>, tasks: &[Task]) -> Result<Self, arena_core::store::StoreError> {
        let board = app.arena.board(team, tasks).await?;
        let pilot = if tasks.iter().any(|task| task.verifier().is_some()) { app.arena.pilot().await? } else { None };
        let (first_day, last_day) = board.days().unzip();
        Ok(Self {
            status: if board.updated_at.is_some() { "ready" } else { "warming" },
            scope: if team.is_some() { Scope::Team } else { Scope::Public },
            simulated: app.is_demo(),
            version: board.rules,
            updated_at: board.updated_at,
            window: Window {
                days: WINDOW.as_hours() / 24,
                from: board.since(),
                to: board.updated_at,
                first_day,
                last_day,
            },
            filters: Filters {
                calls: if team.is_some() { "all of this team's" } else { "those on platform keys" },
                minimum_samples: LEAST_SAMPLES,
                excluded: [
                    "wrong requests",
                    "rate limits",
                    "key and credit failures",
                    "faults that may be Arena's own",
                ],
                vendor_faults: "misses for web tasks, and excluded for enrichment",
            },
            rows: board.rows,
            verification: pilot.map(Verification::from),
        })
    }
}

impl From<Pilot> for Verification {
    fn from(Pilot { run_id, sampled_from, sampled_to, checked_on, rows, .. }: Pilot) -> Self {
        let validity = |row: PilotRow| Validity {
            validity_rate: (row.task == Task::FindEmail).then(|| row.validity()),
            format_validity_rate: (row.task == Task::FindPhone).then(|| row.validity()),
            capability: row.task,
            input: row.input,
            endpoint_id: row.endpoint,
            verifiers: row.verifiers,
        };
        Self { run_id, sampled_from, sampled_to, checked_on, rows: rows.into_iter().map(validity).collect() }
    }
}
