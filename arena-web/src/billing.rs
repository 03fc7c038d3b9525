//! Buying credit. Only a signed webhook adds any; the page that the buyer comes back to proves nothing.

use arena_core::{Caller, GrantError, Micros};
use axum::http::StatusCode;
use serde_json::json;
use url::Url;

use crate::accounts::Limit;
use crate::app::App;
use crate::error::WebError;
use crate::services::analytics::Who;
use crate::services::stripe::{CENT, Metadata, Payment, Stripe};

const LEAST: Micros = Micros::dollars(5);
const MOST: Micros = Micros::dollars(10_000);

impl App {
    fn stripe(&self) -> Result<&Stripe, WebError> {
        self.site
            .services
            .stripe
            .as_ref()
            .ok_or_else(|| WebError::new(StatusCode::NOT_FOUND, "this Arena takes no payments"))
    }

    /// Several installations may share a Stripe account, and each is sent the others' events.
    async fn installation(&self) -> Result<String, WebError> {
        Ok(self.store.secret("installation").await?)
    }

    pub(crate) async fn checkout(
        &self,
        caller: Caller,
        amount: Micros,
        [surface, source]: [&str; 2],
    ) -> Result<Url, WebError> {
        let stripe = self.stripe()?;
        if !(LEAST..=MOST).contains(&amount) || amount.0 % CENT.0 != 0 {
            return Err(WebError::invalid(format!("a top-up is from {LEAST} to {MOST}, in whole cents")));
        }
        self.accounts.count(Limit::Checkouts, &caller.user.to_string()).await?;
        let metadata = [
            ("arena", self.installation().await?),
            ("team", caller.team.to_string()),
            ("user", caller.user.to_string()),
            ("entry_surface", surface.into()),
            ("checkout_source", source.into()),
        ];
        let (metadata, back) =
            (Metadata::from(metadata.map(|(name, value)| (name.into(), value))), self.address("/billing").await?);
        let page = stripe.checkout(&self.http, amount.0 / CENT.0, &metadata, &back).await?;
        let properties = json!({"amount_micro": amount, "entry_surface": surface, "checkout_source": source});
        self.analytics.capture("topup_started", Who::Member(caller), properties);
        Ok(page)
    }

    /// Stripe sends an event again until it is taken, so only what may pass is an error.
    pub(crate) async fn take_webhook(&self, signature: &str, body: &[u8]) -> Result<(), WebError> {
        let Some(Payment { id, amount, metadata }) = self.stripe()?.payment(signature, body)? else { return Ok(()) };
        let tag = |name| metadata.get(name).map_or("", String::as_str);
        let (Ok(user), Ok(team), true) =
            (tag("user").parse(), tag("team").parse(), tag("arena") == self.installation().await?)
        else {
            return Ok(());
        };
        if self.accounts.members(team).await?.is_empty() {
            tracing::warn!(payment = id, "a team was deleted before its payment arrived; refund it in Stripe");
            return Ok(());
        }
        let note = json!({"amount_micro": amount, "entry_surface": tag("entry_surface"), "checkout_source": tag("checkout_source")});
        match self.arena.top_up(team, amount, &id, &note).await {
            Ok(true) => self.analytics.capture("topup_completed", Who::Member(Caller::new(user, team)), note),
            Ok(false) => {}
            Err(GrantError::Store(error)) => return Err(error.into()),
            Err(error) => return Err(WebError::invalid(error)),
        }
        Ok(())
    }
}
