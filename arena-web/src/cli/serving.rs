//! Serves until the process is told to end.

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use arena_core::Caller;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Exit, ME};
use crate::{App, Credential, Home};

/// How long a slow client may keep a stopping server alive.
const LAST_REQUESTS: Duration = Duration::from_secs(5);
const DEMO_HISTORY: Duration = Duration::from_secs(5);

pub async fn serve(app: &App, home: &Home, listen: SocketAddr, collects: bool) -> Result<()> {
    let listener = TcpListener::bind(listen)
        .await
        .with_context(|| format!("cannot listen on {listen}; choose another with `serve --listen`"))?;
    // Each event stream is a file, and the usual allowance is 1,024.
    rlimit::increase_nofile_limit(65_536)?;
    let mut address = listener.local_addr()?;
    if !address.ip().is_loopback() && !app.site.is_https() {
        tracing::warn!("Other machines can reach {address} over plain HTTP. Put an HTTPS proxy in front of it.");
    }
    if address.ip().is_unspecified() {
        address.set_ip(IpAddr::V4(Ipv4Addr::LOCALHOST));
    }
    if collects {
        start_collector(app.clone(), home.clone()).await;
    }
    let mut signals = Signals::listen()?;
    app.database.set_fact(crate::app::LAST_ORIGIN, &format!("http://{address}")).await?;
    writeln!(io::stdout(), "Arena is at http://{address}")?;
    // On a shared server this output ends up in a log.
    match app.site.is_https() {
        true => writeln!(io::stdout(), "`arena login` prints a sign-in link for the owner")?,
        false => writeln!(io::stdout(), "Sign in with this one-time link: {}", sign_in_link(app, ME).await?)?,
    }

    let leave = CancellationToken::new();
    let mut server = tokio::spawn(crate::serve(app.clone(), listener, leave.clone()));
    tokio::select! {
        ended = &mut server => return Ok(ended??),
        _ = signals.next() => {}
    }
    tracing::warn!("Stopping once the calls in flight have landed. Press Ctrl-C again to leave them.");
    signals.exit_on_next();
    app.arena.close().await;
    leave.cancel();
    tokio::time::timeout(LAST_REQUESTS, server).await.unwrap_or(Ok(Ok(())))??;
    Ok(())
}

async fn start_collector(app: App, home: Home) {
    let (made, is_made) = oneshot::channel::<()>();
    tokio::spawn(async move {
        if let Err(error) = app.make_demo_history(&home).await {
            tracing::warn!(%error, "the demo's leaderboards will be empty");
        }
        drop(made);
        app.arena.keep_collecting().await;
    });
    // On a slow machine the pages open first, and say that they are warming up.
    let _ = tokio::time::timeout(DEMO_HISTORY, is_made).await;
}

pub async fn sign_in_link(app: &App, caller: Caller) -> Result<String> {
    Ok(app.address(&format!("/login?code={}", app.accounts.issue(Credential::SignIn, caller).await?)).await?)
}

/// Ctrl-C and, on Unix, SIGTERM.
pub struct Signals(mpsc::UnboundedReceiver<()>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        let sources = {
            use tokio::signal::unix::{SignalKind, signal};
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
        };
        #[cfg(windows)]
        let sources = [tokio::signal::windows::ctrl_c()?];
        let (sender, receiver) = mpsc::unbounded_channel();
        for mut source in sources {
            let sender = sender.clone();
            tokio::spawn(async move { while source.recv().await.is_some() && sender.send(()).is_ok() {} });
        }
        Ok(Self(receiver))
    }

    pub async fn next(&mut self) {
        self.0.recv().await;
    }

    /// Gives the signals back their usual effect.
    pub fn exit_on_next(mut self) {
        tokio::spawn(async move {
            self.next().await;
            std::process::exit(Exit::Failed as i32);
        });
    }
}
