//! Intercom's chat, for those who have signed in.

use hmac::Mac;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Secure, at};
use crate::accounts::{Email, Membership, mac};

const WIDGET: &str = "https://widget.intercom.io";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Intercom {
    app_id: String,
    /// For identity verification. Without it, chat is anonymous.
    secret: Option<SecretString>,
    base_url: Option<Secure>,
}

impl Intercom {
    /// The script to load, and what to boot it with.
    pub fn widget(&self, email: Option<&Email>, team: &Membership) -> Value {
        let mut settings = json!({"app_id": self.app_id});
        if let Some((secret, email)) = self.secret.as_ref().zip(email) {
            settings["user_hash"] =
                hex::encode(mac(secret.expose_secret(), email.as_str().as_bytes()).finalize().into_bytes()).into();
            (settings["email"], settings["company"]) =
                (json!(email), json!({"company_id": team.team, "name": team.name}));
        }
        json!({"script": at(&self.base_url, WIDGET, &format!("/widget/{}", self.app_id)), "settings": settings})
    }

    /// What the widget needs of a content security policy.
    pub fn policy(&self) -> String {
        let hosts = format!("{} https://*.intercom.io https://*.intercomcdn.com", at(&self.base_url, WIDGET, ""));
        format!(
            "default-src 'self' {hosts} wss://*.intercom.io https://*.intercom-messenger.com wss://*.intercom-messenger.com \
             https://*.intercomassets.com https://intercom-sheets.com data: blob:; script-src 'self' {hosts}; style-src 'self' 'unsafe-inline'"
        )
    }
}
