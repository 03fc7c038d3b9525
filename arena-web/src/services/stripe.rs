//! Stripe Checkout, and the webhooks that say it was paid.

use std::collections::BTreeMap;

use arena_core::Micros;
use axum::http::StatusCode;
use hmac::Mac;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use super::{Http, Secure, ask, at};
use crate::accounts::mac;
use crate::error::WebError;

const API_VERSION: &str = "2026-12-16.endive";
/// As in Stripe's own libraries. A delivery that is tried again is signed again.
const TOLERANCE_SECONDS: u64 = 300;
pub const CENT: Micros = Micros(10_000);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stripe {
    #[serde(deserialize_with = "super::secret")]
    secret_key: SecretString,
    #[serde(deserialize_with = "super::secret")]
    webhook_secret: SecretString,
    base_url: Option<Secure>,
}

pub type Metadata = BTreeMap<String, String>;

/// Money that has arrived. A session and its payment intent each tell of it, under the intent's id.
pub struct Payment {
    pub id: String,
    pub amount: Micros,
    pub metadata: Metadata,
}

#[derive(Deserialize)]
struct Session {
    url: Secure,
}

impl Stripe {
    /// Gives the address of the page to pay on.
    pub async fn checkout(
        &self,
        http: &Http,
        cents: i64,
        metadata: &Metadata,
        back: &str,
    ) -> Result<url::Url, WebError> {
        let fixed = [
            ("mode", "payment".to_owned()),
            ("success_url", format!("{back}?paid=1")),
            ("cancel_url", back.to_owned()),
            ("line_items[0][quantity]", "1".into()),
            ("line_items[0][price_data][currency]", "usd".into()),
            ("line_items[0][price_data][unit_amount]", cents.to_string()),
            ("line_items[0][price_data][product_data][name]", "Arena credit".into()),
        ];
        let tagged = ["metadata", "payment_intent_data[metadata]"].into_iter();
        let tags =
            tagged.flat_map(|of| metadata.iter().map(move |(name, value)| (format!("{of}[{name}]"), value.clone())));
        let form: Vec<_> = fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(tags).collect();
        let request = http.client()?.post(at(&self.base_url, "https://api.stripe.com", "/v1/checkout/sessions"));
        let request = request.bearer_auth(self.secret_key.expose_secret()).header("stripe-version", API_VERSION);
        Ok(ask::<Session>("Stripe", request.form(&form)).await?.url.0)
    }

    /// `None` for a genuine event that tells of no payment in dollars.
    pub fn payment(&self, signature: &str, body: &[u8]) -> Result<Option<Payment>, WebError> {
        let parts = |name| signature.split(',').filter_map(move |part| part.strip_prefix(name));
        let sent = parts("t=").next().and_then(|sent| sent.parse::<i64>().ok()).unwrap_or_default();
        let expected = mac(self.webhook_secret.expose_secret(), format!("{sent}.").as_bytes()).chain_update(body);
        let is_signed =
            parts("v1=").filter_map(|it| hex::decode(it).ok()).any(|it| expected.clone().verify_slice(&it).is_ok());
        if !is_signed || Timestamp::now().as_second().abs_diff(sent) > TOLERANCE_SECONDS {
            return Err(WebError::new(
                StatusCode::BAD_REQUEST,
                "the signature is wrong, or more than five minutes old",
            ));
        }
        Ok(serde_json::from_slice(body).ok().and_then(|event| paid(&event)))
    }
}

fn paid(event: &Value) -> Option<Payment> {
    let object = Some(&event["data"]["object"]).filter(|object| object["currency"] == "usd")?;
    let (id, cents) = match event["type"].as_str()? {
        "checkout.session.completed" | "checkout.session.async_payment_succeeded"
            if object["payment_status"] == "paid" =>
        {
            (&object["payment_intent"], &object["amount_total"])
        }
        "payment_intent.succeeded" => (&object["id"], &object["amount_received"]),
        _ => return None,
    };
    let (amount, metadata) =
        (Micros(cents.as_i64()?.checked_mul(CENT.0)?), Metadata::deserialize(&object["metadata"]).ok()?);
    Some(Payment { id: id.as_str()?.into(), amount, metadata })
}
