//! Other people's programs, from `tests/peers`, and a server that only takes notes.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Uri};
use axum::{Json, Router};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use super::{eventually, finished, site};

pub fn command(program: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).env("PYTHONUNBUFFERED", "1").env("NO_PROXY", "127.0.0.1,localhost");
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// What a script in `tests/peers` prints.
pub async fn script(name: &str, arguments: &[&str]) -> String {
    let path = format!("{}/tests/peers/{name}", env!("CARGO_MANIFEST_DIR"));
    finished(command("python", &[&path]).args(arguments).spawn().unwrap()).await.ok().out.trim().to_owned()
}

pub async fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().port()
}

/// Starts a server, and waits until it listens.
pub async fn listening(port: u16, program: &str, arguments: &[&str]) -> Child {
    let child = command(program, arguments).stderr(Stdio::null()).spawn().expect("it is not on the path");
    eventually(async || TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
    child
}

pub struct Mailbox {
    pub port: u16,
    mail: Arc<Mutex<String>>,
    _server: Child,
}

impl Mailbox {
    pub async fn start() -> Self {
        let port = free_port().await;
        let mut server = listening(port, "aiosmtpd", &["--nosetuid", "--listen", &format!("127.0.0.1:{port}")]).await;
        let (mut lines, mail) =
            (BufReader::new(server.stdout.take().unwrap()).lines(), Arc::<Mutex<String>>::default());
        let received = mail.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                received.lock().unwrap().push_str(&(line + "\n"));
            }
        });
        Self { port, mail, _server: server }
    }

    /// Waits for mail, and takes all that there is.
    pub async fn take(&self) -> String {
        eventually(async || {
            Some(self.mail.lock().unwrap())
                .filter(|it| it.ends_with("END MESSAGE ------------\n"))
                .map(|mut it| std::mem::take(&mut *it))
        })
        .await
    }

    pub async fn code(&self) -> String {
        self.take().await.split_once("Your code is ").unwrap().1[..8].into()
    }
}

#[derive(Clone)]
pub struct Heard {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Listener {
    pub origin: String,
    heard: Arc<Mutex<Vec<Heard>>>,
}

impl Listener {
    pub async fn start(answer: impl Fn(&Heard) -> Value + Clone + Send + Sync + 'static) -> Self {
        let heard = Arc::<Mutex<Vec<Heard>>>::default();
        let notes = heard.clone();
        let take = async move |uri: Uri, headers, body| {
            let request = Heard { path: uri.path().into(), headers, body };
            notes.lock().unwrap().push(request.clone());
            Json(answer(&request))
        };
        Self { origin: format!("http://127.0.0.1:{}", site(Router::new().fallback(take)).await), heard }
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }
}

impl Heard {
    pub fn form(&self) -> std::collections::BTreeMap<String, String> {
        url::form_urlencoded::parse(self.body.as_bytes()).into_owned().collect()
    }
}
