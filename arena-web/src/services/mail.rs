//! Mail over SMTP.

use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use crate::accounts::Email;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(deserialize_with = "super::secret")]
    smtp_url: SecretString,
    from: String,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Table")]
pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

impl TryFrom<Table> for Mailer {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        super::install_tls();
        let mut url = url::Url::parse(table.smtp_url.expose_secret()).map_err(|_| MISTAKE)?;
        let is_local = url.host_str().is_some_and(|host| ["localhost", "127.0.0.1", "[::1]"].contains(&host));
        // The library's default is plain text, password included.
        if url.scheme() == "smtp" && url.query().is_none() && !is_local {
            url.set_query(Some("tls=required"));
        }
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).map_err(|_| MISTAKE)?;
        let from = table.from.parse().map_err(|_| "from: expected an address, such as Arena <arena@example.com>")?;
        Ok(Self { transport: transport.timeout(Some(super::TIMEOUT)).build(), from })
    }
}

const MISTAKE: &str = "smtp_url: expected smtps://USER:PASSWORD@HOST, or smtp:// for STARTTLS";

impl Mailer {
    /// It is sent in the background, so that the time of a reply says nothing of who has an account.
    pub fn send(&self, to: &Email, subject: &str, text: String) {
        let (Self { transport, from }, to, subject) = (self.clone(), to.as_str().parse(), subject.to_owned());
        tokio::spawn(async move {
            let builder =
                Message::builder().from(from).subject(subject).message_id(None).header(ContentType::TEXT_PLAIN);
            let Some(message) = to.ok().and_then(|to| builder.to(to).body(text).ok()) else { return };
            if let Err(error) = transport.send(message).await {
                // A server's refusal may quote the address.
                let cause = error.status().map_or_else(|| error.to_string(), |code| format!("SMTP status {code}"));
                tracing::warn!(cause, "a mail could not be sent");
            }
        });
    }
}
