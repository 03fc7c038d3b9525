//! The provider behind catalog files: one HTTP request, and jq to read the reply.

mod client;
mod fetch;
mod reading;
mod request;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

pub use client::Client;
pub(crate) use client::Received;
pub(crate) use reading::{Reading, retry_after};
pub(crate) use request::{Auth, Placement, Template};
use secrecy::ExposeSecret;

use super::{Call, Fault, Provider, Reply, async_trait};

/// Mapping a reply larger than this would hold up other calls, and so inflate their times.
const MOST_INLINE_BYTES: usize = 128 * 1024;
/// Anything shorter is a placeholder, and replacing it would only garble the reply.
const SHORTEST_SECRET: usize = 8;

pub(crate) struct Http {
    pub template: Template,
    pub reading: Arc<Reading>,
}

#[async_trait]
impl Provider for Http {
    async fn call(&self, call: Call<'_>) -> Reply {
        let received = match self.template.fill(&call) {
            Ok(request) => call.client.send(request).await,
            Err(fault) => return Reply { took: Some(Duration::ZERO), ..fault.into() },
        };
        let mut reply = match received {
            Ok(received) if received.body.len() <= MOST_INLINE_BYTES => self.reading.read(&received),
            Ok(received) => {
                let reading = self.reading.clone();
                let reply = tokio::task::spawn_blocking(move || reading.read(&received)).await;
                reply.unwrap_or_else(|_| Fault::Unreadable("the reply could not be mapped".into()).into())
            }
            Err(fault) => fault.into(),
        };
        // Some vendors echo the request, and a platform key must not reach the teams that use it.
        for secret in call.key.iter().chain(&call.secret).map(|secret| secret.expose_secret()) {
            if let Some(raw) = reply.raw.as_mut().filter(|raw| secret.len() >= SHORTEST_SECRET && raw.contains(secret))
            {
                *raw = raw.replace(secret, "[secret]");
            }
        }
        reply
    }
}
