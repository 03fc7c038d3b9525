//! A throwaway installation, and its server.

pub mod browser;
pub mod host;
pub mod peers;
pub mod person;
pub mod postgres;
mod proxy;
pub mod search;
pub mod vendor;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use self::vendor::MockVendor;

pub const KEY: &str = "key-that-must-stay-secret";

pub struct Install {
    pub dir: TempDir,
    /// Given to every command.
    pub variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) -> Self {
        assert!(self.code == code && self.err.contains(message), "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

impl Install {
    pub fn new() -> Self {
        Self {
            dir: tempfile::tempdir().unwrap(),
            variables: if proxy::is_wanted() { proxy::variables() } else { Vec::new() },
        }
    }

    /// Hunter ($0.0245 a hit) and Tomba ($0.0089) on platform keys, both answered by the mock.
    pub fn with_vendors(mock: &MockVendor, more_settings: &str) -> Self {
        let install = Self::new();
        let vendor = |id| {
            format!(
                "vendors.{id} = {{ api_key = '{KEY}', api_secret = 's', base_url = '{}/{id}', platform = true, rate_per_second = 0 }}",
                mock.origin
            )
        };
        install.write("arena.toml", format!("{}\n{}\n{more_settings}", vendor("hunter"), vendor("tomba")));
        install
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Arguments are split at spaces, and `~` stands for a space within one.
    pub fn spawn(&self, arguments: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
        command
            .env_clear()
            .env("ARENA_DATA_DIR", self.dir.path())
            .envs(self.variables.clone())
            .current_dir(self.dir.path());
        command.args(arguments.split_whitespace().map(|argument| argument.replace('~', " ")));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
    }

    pub async fn run(&self, arguments: &str) -> Ran {
        self.answer(arguments, "").await
    }

    pub async fn answer(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.spawn(arguments);
        // The command may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes()).await;
        finished(child).await
    }

    pub async fn funded(self) -> Self {
        self.run("credit add 100").await.ok();
        self
    }

    /// Without the collector, which would first give a demo its history.
    pub async fn serve(&self, flags: &str) -> Server {
        self.serve_with("--no-collector", flags).await
    }

    pub async fn serve_with(&self, own_flags: &str, flags: &str) -> Server {
        let token = async || self.run(&format!("token {flags}")).await.ok().out.trim().to_owned();
        let node = async |own_flags| {
            Server::of(self.spawn(&format!("serve --listen 127.0.0.1:0 {own_flags} {flags}")), token).await
        };
        let first = node(own_flags).await;
        if proxy::is_wanted() { proxy::in_front_of(self, [first, node("--no-collector").await]).await } else { first }
    }
}

/// Serves on loopback until the test ends, and gives the port.
pub async fn site(router: axum::Router) -> u16 {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(axum::serve(listener, router).into_future());
    port
}

pub async fn finished(child: Child) -> Ran {
    let output = child.wait_with_output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
}

pub async fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", child.id().unwrap())])
            .status()
            .await
            .unwrap()
            .success()
    );
}

pub fn client() -> reqwest::Client {
    #[allow(deprecated, reason = "the provider that Arena itself uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// Polls until there is a value. The limit only keeps a broken test from hanging.
pub async fn eventually<T>(mut check: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(value) = check().await {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never happened");
}

/// A Battle over people at these domains, whose first label tells the mock what to do.
pub fn battle(domains: &[impl AsRef<str>], vendors: &[&str]) -> Value {
    let people: Vec<_> = domains
        .iter()
        .map(|domain| json!({"full_name": "Imke Tarrowby", "domain": format!("{}.example", domain.as_ref())}))
        .collect();
    json!({"capability": "people.email.find", "identities": people, "providers": vendors})
}

/// One member of each of a run's results.
pub fn each(run: &Value, member: &str) -> Value {
    run["results"].as_array().unwrap().iter().map(|result| result[member].clone()).collect()
}

pub struct Server {
    pub child: Child,
    pub origin: String,
    pub sign_in_link: String,
    pub token: String,
    pub client: reqwest::Client,
    /// Behind a proxy, which is then the child.
    _nodes: Vec<Child>,
}

pub async fn reply(request: RequestBuilder) -> (StatusCode, Value) {
    let response = request.send().await.unwrap();
    (response.status(), response.json().await.unwrap())
}

impl Server {
    /// Waits until it has printed its address.
    pub async fn of(mut child: Child, token: impl AsyncFnOnce() -> String) -> Self {
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut last_word =
            async || lines.next_line().await.unwrap().expect("the server ended").rsplit(' ').next().unwrap().to_owned();
        let (origin, sign_in_link) = (last_word().await, last_word().await);
        Self { child, origin, sign_in_link, token: token().await, client: client(), _nodes: Vec::new() }
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.origin))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, body) = reply(self.request(Method::GET, path)).await;
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    pub async fn try_post(&self, path: &str, body: &Value) -> (StatusCode, Value) {
        reply(self.request(Method::POST, path).json(body)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Value {
        let (status, body) = self.try_post(path, body).await;
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    /// The path of the run that the plan would start.
    pub async fn plan(&self, plan: &Value) -> String {
        format!("/arena/runs/{}", self.post("/arena/plans", plan).await["id"].as_str().unwrap())
    }

    pub async fn start(&self, plan: &Value) -> String {
        let run = self.plan(plan).await;
        self.post(&format!("{run}/start"), &json!({})).await;
        run
    }

    pub async fn ended(&self, run: &str) -> Value {
        eventually(async || Some(self.get(run).await).filter(|run| run["state"] != "running")).await
    }

    pub async fn play(&self, plan: &Value) -> Value {
        self.ended(&self.start(plan).await).await
    }

    /// Quotes and starts more work under a path such as `…/resume`.
    pub async fn buy(&self, path: &str) -> Value {
        let quote = self.post(&format!("{path}/plan"), &json!({})).await;
        self.post(&format!("{path}/start"), &json!({"quote_id": quote["id"]})).await;
        quote
    }
}
