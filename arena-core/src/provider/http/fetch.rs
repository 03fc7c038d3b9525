//! Reads an address that came from a user, who must not be able to reach the operator's network with it.
//!
//! Every hop is checked. A name is checked as it is resolved for the connection itself, so it
//! cannot answer one way for the check and another for the request.

use std::error::Error;
use std::io::Read;
use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;
use http_acl::HttpAcl;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, LOCATION};
use url::{Host, Url};

use super::{Client, Received};
use crate::provider::Fault;

const MOST_REDIRECTS: usize = 5;
const MOST_TIME: Duration = Duration::from_secs(20);
const GZIP: &[u8] = &[0x1f, 0x8b];

#[derive(Debug, thiserror::Error)]
#[error("the address is not public, and the settings do not allow it")]
struct NotPublic;

pub(super) struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !addresses.iter().all(|address| is_public(address.ip())) {
                return Err(NotPublic.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    static RULES: LazyLock<HttpAcl> = LazyLock::new(|| HttpAcl::builder().ip_acl_default(true).build());
    !address.is_multicast() && RULES.is_ip_allowed(&address).is_allowed()
}

impl Client {
    /// Gets the first `most_bytes` of a page, unpacked if it is gzip, and says where redirects led.
    ///
    /// One site's failure says nothing about the next, so every fault is a refusal.
    pub(crate) async fn fetch(&self, url: Url, most_bytes: usize) -> Result<(Url, Received), Fault> {
        // Setting a client up is no part of the site's time.
        self.client_for(&url)?;
        let fetched = tokio::time::timeout(MOST_TIME, self.follow(url, most_bytes)).await;
        let (url, mut received) = fetched.map_err(|_| refused("the site took more than 20 s"))??;
        if received.body.starts_with(GZIP) {
            let packed = std::mem::take(&mut received.body);
            let unpacking = tokio::task::spawn_blocking(move || {
                let mut body = Vec::new();
                MultiGzDecoder::new(&packed[..]).take(most_bytes as u64 + 1).read_to_end(&mut body).map(|_| body)
            });
            let unpacked = unpacking.await.ok().and_then(Result::ok);
            received.body = unpacked.ok_or_else(|| refused("the site sent a file that cannot be unpacked"))?;
        }
        received.cut = (received.body.len() > most_bytes).then_some("the page is too large");
        received.body.truncate(most_bytes);
        Ok((url, received))
    }

    async fn follow(&self, mut url: Url, most_bytes: usize) -> Result<(Url, Received), Fault> {
        let began = Instant::now();
        for _ in 0..=MOST_REDIRECTS {
            let request = self.client_for(&url)?.get(url.clone()).header(ACCEPT, "text/html, */*;q=0.5");
            let mut response = request.send().await.map_err(|error| {
                let mut causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
                let guard = causes.find(|cause| cause.is::<NotPublic>());
                Fault::Refused(guard.map_or("the site could not be reached".into(), ToString::to_string))
            })?;
            if let Some(location) = response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
                let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
                url = next.map_err(|_| refused("the site redirects to an address that is not valid"))?;
                continue;
            }
            let mut received = Received::new(response.status(), std::mem::take(response.headers_mut()), Vec::new());
            while received.body.len() <= most_bytes
                && let Some(chunk) = response.chunk().await.map_err(|_| refused("the page was cut off"))?
            {
                received.body.extend_from_slice(&chunk);
            }
            received.took = began.elapsed();
            return Ok((url, received));
        }
        Err(refused("the site redirects more than five times"))
    }

    pub(crate) fn client_for(&self, url: &Url) -> Result<&reqwest::Client, Fault> {
        if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() || url.password().is_some() {
            return Err(Fault::Refused("only http and https addresses without a password are read".into()));
        }
        self.check_literal(url)?;
        if self.is_allowed(url) { self.direct() } else { self.guarded() }
    }

    /// A resolver is never asked about a literal address.
    pub(super) fn check_literal(&self, url: &Url) -> Result<(), Fault> {
        let is_private = match url.host() {
            Some(Host::Ipv4(address)) => !is_public(address.into()),
            Some(Host::Ipv6(address)) => !is_public(address.into()),
            _ => false,
        };
        if is_private && !self.is_allowed(url) { Err(Fault::Refused(NotPublic.to_string())) } else { Ok(()) }
    }

    fn is_allowed(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let place = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        self.fetch.allow.iter().any(|it| it.eq_ignore_ascii_case(host) || it.eq_ignore_ascii_case(&place))
    }
}

fn refused(why: &str) -> Fault {
    Fault::Refused(why.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_globally_routed_addresses_are_public() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.9 172.16.0.1 192.168.1.1 198.18.0.1 224.0.0.1 \
            255.255.255.255 :: ::1 fe80::1 fd00::1 ff0e::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::1";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["93.184.215.14", "172.32.0.1", "2606:2800:21f::1"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}
