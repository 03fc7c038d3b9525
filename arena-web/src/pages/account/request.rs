//! The dialog that asks for a vendor. It is told the task, and never the entries.

use arena_core::Task;
use askama::Template;
use askama_web::WebTemplate;
use axum::extract::State;
use axum::response::Html;
use serde::Deserialize;

use crate::api::service::file_request;
use crate::app::App;
use crate::error::WebError;
use crate::extract::{Client, Fields, Params, Visitor};
use crate::pages::Refusal;
use crate::sql::VendorRequest;

#[derive(Deserialize)]
pub struct About {
    task: Option<Task>,
}

#[derive(Template, WebTemplate)]
#[template(path = "account/request.html")]
pub struct Dialog {
    task: Option<Task>,
    origin: String,
    is_signed_in: bool,
}

pub async fn dialog(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Params(About { task }): Params<About>,
) -> Result<Dialog, WebError> {
    Ok(Dialog { task, origin: app.address("").await?, is_signed_in: caller.is_some() })
}

pub async fn send(
    State(app): State<App>,
    Visitor(caller): Visitor,
    client: Client,
    fields: Fields,
) -> Result<Html<&'static str>, Refusal> {
    let given = |name| Some(fields.text(name).trim().to_owned()).filter(|text| !text.is_empty());
    let contact = match caller {
        Some(caller) => app.accounts.email(caller.user).await?.map(|email| email.to_string()),
        None => given("contact"),
    };
    let (missing, capability) = (fields.text("missing").trim().into(), fields.text("task").parse().ok());
    file_request(&app, &client, &VendorRequest { missing, details: given("details"), contact, capability }).await?;
    Ok(Html(r#"<p class="notice good" role="status">Request sent.</p>"#))
}
