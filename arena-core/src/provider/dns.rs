//! The built-in email check: whether the domain can take mail at all.
//!
//! DNS cannot show that a mailbox exists, so the answer is "invalid" or a miss, and never "valid".

use std::net::SocketAddr;

use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{RData, RecordType};
use hickory_resolver::{Resolver, TokioResolver};

use super::{Call, Fault, Outcome, Provider, Reply, async_trait};
use crate::entry::Field;
use crate::output::Output;

pub(crate) struct MailRecords;

#[async_trait]
impl Provider for MailRecords {
    async fn call(&self, call: Call<'_>) -> Reply {
        let domain = call.entry.get(Field::Email).and_then(|email| email.rsplit('@').next()).unwrap_or_default();
        let resolver = match call.client.resolver() {
            Ok(resolver) => resolver,
            Err(fault) => return fault.into(),
        };
        // The final dot keeps the system's search domains from being tried.
        match obstacle(resolver, &format!("{domain}.")).await {
            Ok(Some(status)) => {
                let fields = [("valid", false.into()), ("verdict", "invalid".into()), ("status", status.into())];
                Outcome::Answered(Output::from_iter(fields.map(|(name, value)| (name.to_owned(), value)))).into()
            }
            Ok(None) => Outcome::Miss.into(),
            // The library's message would repeat the domain.
            Err(_) => Fault::Refused("the DNS lookup failed".into()).into(),
        }
    }
}

/// Why the domain takes no mail, by RFC 5321 section 5.1 and RFC 7505.
async fn obstacle(resolver: &TokioResolver, name: &str) -> Result<Option<&'static str>, NetError> {
    for kind in [RecordType::MX, RecordType::A, RecordType::AAAA] {
        let lookup = match resolver.lookup(name, kind).await {
            Ok(lookup) => lookup,
            Err(error) if error.is_nx_domain() => return Ok(Some("no_such_domain")),
            Err(error) if error.is_no_records_found() => continue,
            Err(error) => return Err(error),
        };
        let mut records = lookup.answers().iter().filter(|record| record.record_type() == kind).peekable();
        if records.peek().is_some() {
            return Ok(records
                .all(|it| matches!(&it.data, RData::MX(mx) if mx.exchange.is_root()))
                .then_some("null_mx"));
        }
    }
    Ok(Some("no_mail_server"))
}

/// Asks these servers, or the system's if there are none.
pub(super) fn resolver(servers: &[SocketAddr]) -> Result<TokioResolver, NetError> {
    let server = |address: &SocketAddr| {
        let mut server = NameServerConfig::udp_and_tcp(address.ip());
        server.connections.iter_mut().for_each(|connection| connection.port = address.port());
        server
    };
    let mut builder = match servers {
        [] => Resolver::builder_tokio()?,
        _ => {
            let config = ResolverConfig::from_name_servers(servers.iter().map(server).collect());
            Resolver::builder_with_config(config, TokioRuntimeProvider::default())
        }
    };
    builder.options_mut().use_hosts_file = ResolveHosts::Never;
    builder.build()
}
