//! The sources that are more than one HTTP call with a mapping.

use std::time::Duration;

use super::{Endpoint, Vendor};
use crate::entry::Field;
use crate::judge::jev;
use crate::price::Price;
#[cfg(feature = "readability")]
use crate::provider::direct::Direct;
#[cfg(feature = "dns")]
use crate::provider::dns::MailRecords;
use crate::provider::homepage::Homepage;
use crate::provider::phone::NumberingPlan;
use crate::provider::sitemap::Sitemaps;
use crate::provider::wikidata::Wikidata;
use crate::settings::Pace;
use crate::task::Task;

pub(super) fn vendors() -> Vec<Vendor> {
    let free = Price::default;
    let phone = Endpoint::new("libphonenumber.verify", Task::VerifyPhone, &[Field::Phone], free(), NumberingPlan);
    #[cfg(feature = "dns")]
    let dns = Endpoint::new("dns.verify", Task::VerifyEmail, &[Field::Email], free(), MailRecords);
    let homepage = Endpoint::new("homepage.company", Task::EnrichCompany, &[Field::Domain], free(), Homepage);
    // Wikimedia allows 10 requests a minute, or 200 with a contact, and a call makes up to three.
    let wikidata = Endpoint {
        pace: Pace(Duration::from_secs(18)),
        pace_with_contact: Some(Pace(Duration::from_secs(1))),
        ..Endpoint::new("wikidata.company", Task::EnrichCompany, &[Field::Domain], free(), Wikidata)
    };
    let narrow = |id, name, scope: &str, concurrency, endpoint| Vendor {
        concurrency,
        ..Vendor::new(id, name, [Endpoint { narrow: Some(scope.into()), ..endpoint }])
    };
    let direct = [
        #[cfg(feature = "readability")]
        Endpoint::new("direct.fetch", Task::Fetch, &[Field::Url], free(), Direct),
        Endpoint::new("direct.sitemap", Task::Sitemap, &[Field::Url], free(), Sitemaps),
        Endpoint::new("direct.sitemap", Task::Sitemap, &[Field::Url, Field::Query], free(), Sitemaps),
    ];
    vec![
        Vendor {
            concurrency: 1024,
            ..Vendor::new("libphonenumber", "libphonenumber", [Endpoint { is_offline: true, ..phone }])
        },
        #[cfg(feature = "dns")]
        narrow("dns", "DNS", "dead domains only", 16, dns),
        narrow("homepage", "Home page", "what a site says of itself", 16, homepage),
        narrow("wikidata", "Wikidata", "well-known companies only", 1, wikidata),
        Vendor::new("direct", "Direct", direct),
        jev::vendor(None),
    ]
}
