//! Headless Chromium over WebDriver, with the `chromedriver` on the path.

use std::process::Stdio;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{client, eventually, reply};

pub struct Browser {
    driver: Child,
    session: String,
    client: reqwest::Client,
}

impl Browser {
    pub async fn open(url: &str) -> Self {
        let mut command = Command::new("chromedriver");
        #[cfg(unix)]
        command.process_group(0);
        let mut driver = command
            .arg("--port=0")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("chromedriver is not on the path");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines();
        let port = loop {
            if let Some((_, port)) = lines.next_line().await.unwrap().unwrap().split_once("successfully on port ") {
                break port.trim_end_matches('.').to_owned();
            }
        };
        let mut arguments =
            vec!["--headless", "--disable-gpu", "--disable-background-networking", "--window-size=1440,1000"];
        // Chromium refuses to start as root with its sandbox on.
        if Command::new("id").arg("-u").output().await.is_ok_and(|id| id.stdout == b"0\n") {
            arguments.push("--no-sandbox");
        }
        let mut browser = Self { driver, session: format!("http://127.0.0.1:{port}/session"), client: client() };
        let wanted = json!({"goog:chromeOptions": {"args": arguments}, "goog:loggingPrefs": {"browser": "WARNING"}});
        let session = browser.send("", json!({"capabilities": {"alwaysMatch": wanted}})).await.unwrap();
        browser.session = format!("{}/{}", browser.session, session["sessionId"].as_str().unwrap());
        browser.visit(url).await;
        browser
    }

    async fn send(&self, path: &str, body: Value) -> Result<Value, Value> {
        let (status, mut reply) =
            reply(self.client.request(Method::POST, format!("{}{path}", self.session)).json(&body)).await;
        if status.is_success() { Ok(reply["value"].take()) } else { Err(reply) }
    }

    pub async fn visit(&self, url: &str) {
        self.send("/url", json!({"url": url})).await.unwrap();
    }

    /// Tries until the element is there and takes the action.
    async fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(async || {
            let element = self.send("/element", json!({"using": "css selector", "value": selector})).await.ok()?;
            self.send(&format!("/element/{}/{action}", element.as_object()?.values().next()?.as_str()?), body.clone())
                .await
                .ok()
        })
        .await;
    }

    pub async fn click(&self, selector: &str) {
        self.act(selector, "click", json!({})).await;
    }

    pub async fn fill(&self, selector: &str, text: &str) {
        self.act(selector, "clear", json!({})).await;
        self.act(selector, "value", json!({"text": text})).await;
    }

    /// Waits until the element shows the text.
    pub async fn sees(&self, selector: &str, text: &str) {
        let script = json!({"script": "return document.querySelector(arguments[0])?.innerText", "args": [selector]});
        eventually(async || {
            self.send("/execute/sync", script.clone()).await.ok()?.as_str()?.contains(text).then_some(())
        })
        .await;
    }

    /// Fails on anything that was logged to the console.
    pub async fn close(self) {
        assert_eq!(self.send("/se/log", json!({"type": "browser"})).await.unwrap(), json!([]));
        self.client.delete(&self.session).send().await.unwrap();
    }
}

impl Drop for Browser {
    /// Ends the driver's whole process group, so that a failed test leaves no browser behind.
    fn drop(&mut self) {
        let group = format!("kill -KILL -{}", self.driver.id().unwrap());
        std::process::Command::new("sh").args(["-c", &group]).status().unwrap();
    }
}
