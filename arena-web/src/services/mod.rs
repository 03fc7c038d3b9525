//! Outside services. Each is off until its table is in the settings, and no run waits for any.

pub mod analytics;
pub mod intercom;
pub mod mail;
pub mod oauth;
pub mod stripe;

use std::sync::OnceLock;
use std::time::Duration;

use axum::http::StatusCode;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use url::{Host, Url};

use crate::accounts::Email;
use crate::error::WebError;

const TIMEOUT: Duration = Duration::from_secs(15);

/// The settings that may come from the environment, each with its place in the settings.
pub const VARIABLES: [(&str, &[&str]); 9] = [
    ("ARENA_URL", &["site", "url"]),
    ("ARENA_METRICS_TOKEN", &["site", "metrics_token"]),
    ("ARENA_SMTP_URL", &["auth", "email", "smtp_url"]),
    ("ARENA_GITHUB_CLIENT_SECRET", &["auth", "github", "client_secret"]),
    ("ARENA_GOOGLE_CLIENT_SECRET", &["auth", "google", "client_secret"]),
    ("ARENA_SSO_CLIENT_SECRET", &["auth", "sso", "client_secret"]),
    ("ARENA_STRIPE_SECRET_KEY", &["stripe", "secret_key"]),
    ("ARENA_STRIPE_WEBHOOK_SECRET", &["stripe", "webhook_secret"]),
    ("ARENA_INTERCOM_SECRET", &["intercom", "secret"]),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Services {
    pub auth: Auth,
    pub stripe: Option<stripe::Stripe>,
    pub posthog: Option<analytics::PostHog>,
    pub intercom: Option<intercom::Intercom>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    /// Anyone with a verified address may make an account, and not only the invited.
    pub open_sign_up: bool,
    pub owner_email: Option<Email>,
    pub email: Option<mail::Mailer>,
    github: Option<oauth::Provider>,
    google: Option<oauth::Provider>,
    sso: Option<oauth::Provider>,
}

impl Services {
    pub const TABLES: [&str; 4] = ["auth", "stripe", "posthog", "intercom"];
}

/// The address of a service that is sent a secret.
#[derive(Clone)]
pub struct Secure(pub Url);

impl<'de> Deserialize<'de> for Secure {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        let is_local = |url: &Url| match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        let url = Url::deserialize(value)
            .ok()
            .filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_local(url)));
        url.map(Self).ok_or_else(|| serde::de::Error::custom("expected an address that begins with https://"))
    }
}

/// The address of a path under a service's own, or under its usual one.
fn at(own: &Option<Secure>, usual: &str, path: &str) -> String {
    format!("{}{path}", own.as_ref().map_or(usual, |url| url.0.as_str()).trim_end_matches('/'))
}

/// Serde's own error would repeat a value of the wrong type, and anyone could sign with an empty secret.
fn secret<'de, D: Deserializer<'de>>(value: D) -> Result<SecretString, D::Error> {
    let text = String::deserialize(value).ok().filter(|text| !text.trim().is_empty());
    text.map(Into::into).ok_or_else(|| serde::de::Error::custom("expected a secret, in quotes"))
}

/// It is built on first use, since loading the system's certificates is slow.
pub struct Http {
    proxy: Option<Url>,
    client: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Http {
    pub fn new(proxy: Option<Url>) -> Self {
        Self { proxy, client: OnceLock::new() }
    }

    fn client(&self) -> Result<&reqwest::Client, WebError> {
        let build = || {
            install_tls();
            let builder = reqwest::Client::builder().user_agent("Arena").redirect(reqwest::redirect::Policy::none());
            let proxy = self.proxy.clone().map(reqwest::Proxy::all).transpose()?;
            proxy.into_iter().fold(builder.timeout(TIMEOUT).no_proxy(), reqwest::ClientBuilder::proxy).build()
        };
        self.client.get_or_init(build).as_ref().map_err(WebError::internal)
    }
}

fn install_tls() {
    #[allow(deprecated, reason = "the provider that the engine uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The log gets the cause, without the reply, which may be personal.
async fn ask<T: DeserializeOwned>(service: &str, request: reqwest::RequestBuilder) -> Result<T, WebError> {
    let reply = async { request.header("accept", "application/json").send().await?.error_for_status()?.json().await };
    reply.await.map_err(|error: reqwest::Error| {
        tracing::warn!(service, error = %error.without_url(), "an outside service failed");
        WebError::new(StatusCode::BAD_GATEWAY, format!("{service} did not answer as expected; try again shortly"))
    })
}
