//! Reads an address that came from a user, who must not be able to reach the operator's network with it.
//!
//! Every hop is checked. A name is checked as it is resolved for the connection itself, so it
//! cannot answer one way for the check and another for the request.

use std::error::Error;
use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::Instant;

use http_acl::HttpAcl;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, LOCATION};
use url::{Host, Url};

use super::{Client, Received};
use crate::provider::Fault;

const MOST_REDIRECTS: usize = 5;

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
    /// Gets the first `most_bytes` of a page. One site's failure says nothing about the next, so every fault is a refusal.
    pub(crate) async fn fetch(&self, mut url: Url, most_bytes: usize) -> Result<Received, Fault> {
        let refused = |why: &str| Fault::Refused(why.to_owned());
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
            while received.body.len() < most_bytes
                && let Some(chunk) = response.chunk().await.map_err(|_| refused("the page was cut off"))?
            {
                received.body.extend_from_slice(&chunk);
            }
            received.body.truncate(most_bytes);
            received.took = began.elapsed();
            return Ok(received);
        }
        Err(refused("the site redirects more than five times"))
    }

    fn client_for(&self, url: &Url) -> Result<&reqwest::Client, Fault> {
        if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() || url.password().is_some() {
            return Err(Fault::Refused("only http and https addresses without a password are read".into()));
        }
        let host = url.host_str().unwrap_or_default();
        let place = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let is_allowed =
            self.fetch.allow.iter().any(|it| it.eq_ignore_ascii_case(host) || it.eq_ignore_ascii_case(&place));
        // A resolver is never asked about a literal address.
        match url.host() {
            _ if is_allowed => self.direct(),
            Some(Host::Ipv4(address)) if !is_public(address.into()) => Err(Fault::Refused(NotPublic.to_string())),
            Some(Host::Ipv6(address)) if !is_public(address.into()) => Err(Fault::Refused(NotPublic.to_string())),
            _ => self.guarded(),
        }
    }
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
