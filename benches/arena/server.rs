//! The release binary, serving a new installation with plenty of credit.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub struct Server {
    child: Child,
    origin: String,
    token: String,
    client: reqwest::Client,
    dir: TempDir,
}

impl Server {
    pub async fn start(settings: &str) -> Result<Self> {
        Self::start_with(settings, &[]).await
    }

    pub async fn start_with(settings: &str, flags: &[&str]) -> Result<Self> {
        // Not the system's temporary folder, which may be in memory and so make a sync free.
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        std::fs::write(dir.path().join("arena.toml"), settings)?;
        let arena = |arguments: &[&str]| command(dir.path(), arguments);
        arena(&["credit", "add", "1000000"]).output().await?;
        let token = String::from_utf8(arena(&["token"]).output().await?.stdout)?.trim().to_owned();
        let mut child = arena(&["serve", "--listen", "127.0.0.1:0"]).args(flags).spawn()?;
        let line = BufReader::new(child.stdout.as_mut().context("no output")?)
            .lines()
            .next_line()
            .await?
            .context("the server ended")?;
        let origin = line.rsplit(' ').next().unwrap_or_default().to_owned();
        #[allow(deprecated, reason = "the provider that Arena itself uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(Self { child, origin, token, client: reqwest::Client::builder().no_proxy().build()?, dir })
    }

    /// Another command on the same installation.
    pub fn command(&self, arguments: &[&str]) -> Command {
        command(self.dir.path(), arguments)
    }

    pub async fn get(&self, path: &str, encoding: &str) -> Result<reqwest::Response> {
        Ok(self
            .request(reqwest::Method::GET, path)
            .header("accept-encoding", encoding)
            .send()
            .await?
            .error_for_status()?)
    }

    pub fn request(&self, method: reqwest::Method, path: &str) -> reqwest::RequestBuilder {
        self.client.request(method, format!("{}{path}", self.origin)).bearer_auth(&self.token)
    }

    pub async fn post(&self, path: &str, body: String) -> Result<reqwest::Response> {
        Ok(self.request(reqwest::Method::POST, path).body(body).send().await?.error_for_status()?)
    }

    /// Quotes a plan, and gives the id.
    pub async fn quote(&self, plan: &str) -> Result<String> {
        let quote: Value = self.post("/arena/plans", plan.to_owned()).await?.json().await?;
        Ok(quote["id"].as_str().context("no id")?.to_owned())
    }

    /// The median time to the last byte, and the bytes.
    pub async fn time(&self, path: &str, repeats: usize) -> Result<(Duration, usize)> {
        let mut samples = Vec::new();
        for _ in 0..repeats {
            let began = Instant::now();
            let bytes = self.get(path, "gzip").await?.bytes().await?.len();
            samples.push((began.elapsed(), bytes));
        }
        samples.sort();
        Ok(samples[repeats / 2])
    }

    pub async fn ended(&self, path: &str) -> Result<Value> {
        loop {
            tokio::time::sleep(Duration::from_millis(20)).await;
            let run: Value = self.get(path, "identity").await?.json().await?;
            if run["state"] != "running" {
                return Ok(run);
            }
        }
    }

    fn proc(&self, file: &str) -> Result<String> {
        Ok(std::fs::read_to_string(format!("/proc/{}/{file}", self.child.id().context("the server ended")?))?)
    }

    /// User and system time, which are the 14th and 15th fields, in hundredths of a second.
    pub fn cpu(&self) -> Result<Duration> {
        let ticks = self.proc("stat")?.split(' ').skip(13).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
        Ok(Duration::from_millis(ticks * 10))
    }

    pub fn peak_mib(&self) -> Result<u64> {
        peak_mib(&self.child)
    }

    pub fn resident_mib(&self) -> Result<u64> {
        mib(&self.child, "VmRSS:")
    }
}

pub fn peak_mib(process: &Child) -> Result<u64> {
    mib(process, "VmHWM:")
}

fn mib(process: &Child, field: &str) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id().context("the process ended")?))?;
    let kib = status.split_whitespace().skip_while(|word| *word != field).nth(1).context("no such figure")?;
    Ok(kib.parse::<u64>()? / 1024)
}

fn command(dir: &std::path::Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    command.env_clear().env("ARENA_DATA_DIR", dir).args(arguments).stdout(Stdio::piped()).kill_on_drop(true);
    if let Ok(url) = std::env::var("ARENA_BENCH_DATABASE_URL") {
        command.env("ARENA_DATABASE_URL", url).env("ARENA_SECRET_KEY", format!("{}=", "A".repeat(43)));
    }
    command
}
