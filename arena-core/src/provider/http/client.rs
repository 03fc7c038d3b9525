//! Sends a paid request once and reads a bounded reply.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use reqwest::{Request, Response, StatusCode, redirect, retry};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::Url;

use crate::provider::Fault;

const MOST_BODY_BYTES: usize = 8 << 20;
/// A reply past this size needs one of [`LARGE_BODIES`] permits, which bounds the bytes in flight.
const LARGE_BODY_BYTES: usize = 512 << 10;
const LARGE_BODIES: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Below the five seconds after which many servers hang up. A request sent into a closing
/// connection cannot be told from one that was billed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// An HTTP client that follows no redirect and repeats no request.
#[derive(Debug)]
pub struct Client {
    proxy: Option<Url>,
    /// Built on first use, because loading the system's certificates is slower than all the rest of a start.
    inner: OnceLock<Result<reqwest::Client, String>>,
    large_bodies: Arc<Semaphore>,
}

pub(crate) struct Received {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Why the body is not all there.
    pub cut: Option<&'static str>,
    pub took: Duration,
    _room: Option<OwnedSemaphorePermit>,
}

impl Received {
    pub fn new(status: StatusCode, headers: HeaderMap, body: Vec<u8>) -> Self {
        Self { status, headers, body, cut: None, took: Duration::ZERO, _room: None }
    }
}

impl Client {
    pub(crate) fn new(proxy: Option<Url>) -> Self {
        Self { proxy, inner: OnceLock::new(), large_bodies: Arc::new(Semaphore::new(LARGE_BODIES)) }
    }

    fn build(&self) -> reqwest::Result<reqwest::Client> {
        // It fails only if the embedding program has already chosen a provider, which is as good.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without a large C library")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = reqwest::Client::builder()
            .user_agent(concat!("Arena/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        match &self.proxy {
            Some(proxy) => builder.proxy(reqwest::Proxy::all(proxy.clone())?).build(),
            None => builder.no_proxy().build(),
        }
    }

    pub(crate) async fn send(&self, request: Request) -> Result<Received, Fault> {
        let client = self.inner.get_or_init(|| self.build().map_err(root_cause)).as_ref();
        let client = client.map_err(|cause| Fault::Unreachable(cause.clone()))?;
        let began = Instant::now();
        match client.execute(request).await {
            Ok(response) => Ok(self.receive(response, began).await),
            Err(error) if error.is_connect() || error.is_builder() => Err(Fault::Unreachable(root_cause(error))),
            Err(error) => Err(Fault::Unreadable(format!("no reply came: {}", root_cause(error)))),
        }
    }

    async fn receive(&self, mut response: Response, mut began: Instant) -> Received {
        const TOO_LARGE: &str = "the reply is larger than 8 MB";
        let promised = response.content_length().unwrap_or(0);
        let mut received = Received::new(response.status(), std::mem::take(response.headers_mut()), Vec::new());
        received.cut = loop {
            if promised.max(received.body.len() as u64) > MOST_BODY_BYTES as u64 {
                break Some(TOO_LARGE);
            }
            if received.body.len() > LARGE_BODY_BYTES && received._room.is_none() {
                let queued = Instant::now();
                received._room = self.large_bodies.clone().acquire_owned().await.ok();
                began += queued.elapsed();
            }
            match response.chunk().await {
                Ok(Some(chunk)) => received.body.extend_from_slice(&chunk),
                Ok(None) => break None,
                Err(_) => break Some("the reply was cut off"),
            }
        };
        if received.cut.is_some() {
            received.body = Vec::new();
        }
        received.took = began.elapsed();
        received
    }
}

/// Without the URL, which holds the input and sometimes the key.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
