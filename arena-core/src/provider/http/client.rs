//! Sends a paid request once and reads a bounded reply.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use encoding_rs::Encoding;
use mime::Mime;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Request, Response, StatusCode, redirect, retry};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::Url;

use super::fetch::PublicOnly;
use crate::provider::Fault;
use crate::settings::{Fetch, Network};

const MOST_BODY_BYTES: usize = 8 << 20;
/// A reply past this size needs one of [`LARGE_BODIES`] permits, which bounds the bytes in flight.
const LARGE_BODY_BYTES: usize = 512 << 10;
const LARGE_BODIES: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Below the five seconds after which many servers hang up. A request sent into a closing
/// connection cannot be told from one that was billed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// The network: HTTP that follows no redirect and repeats no request, and DNS.
///
/// Each part is built on first use, because loading the system's certificates is slower than all the rest of a start.
#[derive(Debug)]
pub struct Client {
    network: Network,
    pub(super) fetch: Fetch,
    proxied: Lazy<reqwest::Client>,
    direct: Lazy<reqwest::Client>,
    guarded: Lazy<reqwest::Client>,
    #[cfg(feature = "dns")]
    resolver: Lazy<hickory_resolver::TokioResolver>,
    large_bodies: Arc<Semaphore>,
}

type Lazy<T> = OnceLock<Result<T, String>>;

fn built<T>(part: &Lazy<T>, build: impl FnOnce() -> Result<T, String>) -> Result<&T, Fault> {
    part.get_or_init(build).as_ref().map_err(|cause| Fault::Unreachable(cause.clone()))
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

    /// The body, in the character set that its headers name, or else its own `<meta>`.
    pub fn text(&self) -> String {
        let kind = self.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
        let named = kind.and_then(|kind| Encoding::for_label(kind.get_param(mime::CHARSET)?.as_str().as_bytes()));
        named.unwrap_or_else(|| fhp_encoding::detect(&self.body)).decode(&self.body).0.into_owned()
    }
}

impl Client {
    pub(crate) fn new(network: Network, fetch: Fetch) -> Self {
        let (proxied, direct, guarded) = Default::default();
        Self {
            network,
            fetch,
            proxied,
            direct,
            guarded,
            #[cfg(feature = "dns")]
            resolver: Lazy::new(),
            large_bodies: Arc::new(Semaphore::new(LARGE_BODIES)),
        }
    }

    fn builder(&self) -> reqwest::ClientBuilder {
        // It fails only if the embedding program has already chosen a provider, which is as good.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without a large C library")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let contact = self.network.contact.as_ref().map(|contact| format!(" ({contact})")).unwrap_or_default();
        reqwest::Client::builder()
            .user_agent(format!("Arena/{}{contact}", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .no_proxy()
    }

    pub(super) fn direct(&self) -> Result<&reqwest::Client, Fault> {
        built(&self.direct, || self.builder().build().map_err(root_cause))
    }

    /// Never through the proxy, which would resolve names unchecked.
    pub(super) fn guarded(&self) -> Result<&reqwest::Client, Fault> {
        built(&self.guarded, || self.builder().dns_resolver(PublicOnly).build().map_err(root_cause))
    }

    #[cfg(feature = "dns")]
    pub(crate) fn resolver(&self) -> Result<&hickory_resolver::TokioResolver, Fault> {
        built(&self.resolver, || {
            crate::provider::dns::resolver(&self.network.dns_servers).map_err(|error| error.to_string())
        })
    }

    pub(crate) fn contact(&self) -> Option<&str> {
        self.network.contact.as_deref()
    }

    pub(crate) async fn send(&self, request: Request) -> Result<Received, Fault> {
        self.download(request, MOST_BODY_BYTES).await
    }

    pub(crate) async fn download(&self, request: Request, most_bytes: usize) -> Result<Received, Fault> {
        let (response, began) = self.open(request).await?;
        Ok(self.receive(response, began, most_bytes).await)
    }

    /// A success with its body still to come and when it was asked for, or the whole of any other reply.
    pub(crate) async fn stream(&self, request: Request) -> Result<Result<(Response, Instant), Received>, Fault> {
        let (response, began) = self.open(request).await?;
        Ok(if response.status().is_success() {
            Ok((response, began))
        } else {
            Err(self.receive(response, began, MOST_BODY_BYTES).await)
        })
    }

    async fn open(&self, request: Request) -> Result<(Response, Instant), Fault> {
        let proxied = |proxy: &Url| self.builder().proxy(reqwest::Proxy::all(proxy.clone())?).build();
        let client = match &self.network.proxy {
            Some(proxy) => built(&self.proxied, || proxied(proxy).map_err(root_cause))?,
            None => self.direct()?,
        };
        let began = Instant::now();
        match client.execute(request).await {
            Ok(response) => Ok((response, began)),
            Err(error) if error.is_connect() || error.is_builder() => Err(Fault::Unreachable(root_cause(error))),
            Err(error) => Err(Fault::Unreadable(format!("no reply came: {}", root_cause(error)))),
        }
    }

    async fn receive(&self, mut response: Response, mut began: Instant, most_bytes: usize) -> Received {
        const TOO_LARGE: &str = "the reply is larger than 8 MB";
        let promised = response.content_length().unwrap_or(0);
        let mut received = Received::new(response.status(), std::mem::take(response.headers_mut()), Vec::new());
        received.cut = loop {
            if promised.max(received.body.len() as u64) > most_bytes as u64 {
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
