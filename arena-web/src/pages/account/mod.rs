//! The pages about who is using Arena, and not about vendors.

mod billing;
mod request;
mod setup;
mod sign_in;
mod target;
mod team;
pub mod tracking;

use axum::http::HeaderName;
use axum::http::header::SET_COOKIE;

use crate::app::App;
use crate::routes::Routes;

#[rustfmt::skip]
pub fn routes() -> Routes {
    Routes::default()
        .get("/login", sign_in::by_link)
        .post("/logout", sign_in::sign_out)
        .post("/auth/email", sign_in::send_code)
        .post("/auth/code", sign_in::by_code)
        .get("/auth/{door}/start", sign_in::leave)
        .get("/auth/{door}/callback", sign_in::come_back)
        .get("/team", team::page).post("/team", team::change)
        .get("/billing", billing::page).post("/billing", billing::top_up)
        .get("/setup", setup::dialog).post("/setup", setup::instructions)
        .get("/request-vendor", request::dialog).post("/request-vendor", request::send)
        .post("/events/signup-opened", tracking::sign_up_opened)
}

/// The values are ours, and need no escaping.
fn cookie(app: &App, name: &str, value: &str, seconds: i64) -> (HeaderName, String) {
    let secure = if app.site.is_https() { "; Secure" } else { "" };
    (SET_COOKIE, format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))
}
