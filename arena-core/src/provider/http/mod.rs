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
pub(crate) use request::{Auth, Placement, Template, drop_nulls};

use super::{Call, Fault, Provider, Reply, async_trait};

/// Mapping a reply larger than this would hold up other calls, and so inflate their times.
const MOST_INLINE_BYTES: usize = 128 * 1024;

pub(crate) struct Http {
    pub template: Template,
    pub reading: Arc<Reading>,
}

#[async_trait]
impl Provider for Http {
    async fn call(&self, call: Call<'_>) -> Reply {
        // A private address is of no use to a vendor, and one on the operator's own network could reach it.
        let allowed = call.url().map_or(Ok(()), |url| call.client.check_literal(&url));
        let received = match allowed.and_then(|()| self.template.fill(&call)) {
            Ok(request) => call.client.send(request).await,
            Err(fault) => return Reply { took: Some(Duration::ZERO), ..fault.into() },
        };
        match received {
            Ok(received) if received.body.len() <= MOST_INLINE_BYTES => self.reading.read(&received),
            Ok(received) => {
                let reading = self.reading.clone();
                let reply = tokio::task::spawn_blocking(move || reading.read(&received)).await;
                reply.unwrap_or_else(|_| Fault::Unreadable("the reply could not be mapped".into()).into())
            }
            Err(fault) => fault.into(),
        }
    }
}
