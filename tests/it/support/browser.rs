//! Headless Chromium over WebDriver, with the `chromedriver` on the path.

use std::path::Path;
use std::process::Stdio;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{client, reply};

const AXE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/node_modules/axe-core/axe.min.js");

/// A Run button whose price is that of the form as it stands.
pub const PRICED: &str = "#composer:not([data-stale], .htmx-request) #start[value=run]:enabled";

// WebDriver's codes for keys.
pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const END: &str = "\u{e010}";
pub const HOME: &str = "\u{e011}";
pub const RIGHT: &str = "\u{e014}";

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
        let mut arguments = vec![
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
            "--window-size=1440,1000",
            "--disable-smooth-scrolling",
        ];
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
        let began = std::time::Instant::now();
        let attempt = async || {
            let element = self.send("/element", json!({"using": "css selector", "value": selector})).await?;
            let id = element.as_object().and_then(|it| it.values().next()?.as_str()).unwrap_or_default();
            self.send(&format!("/element/{id}/{action}"), body.clone()).await
        };
        while let Err(refusal) = attempt().await {
            assert!(
                began.elapsed().as_secs() < 90,
                "{selector} never took a {action}: {}",
                refusal["value"]["message"]
            );
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }

    pub async fn click(&self, selector: &str) {
        self.act(selector, "click", json!({})).await;
    }

    pub async fn fill(&self, selector: &str, text: &str) {
        self.act(selector, "clear", json!({})).await;
        self.act(selector, "value", json!({"text": text})).await;
    }

    /// Chooses a file in an input.
    pub async fn upload(&self, selector: &str, path: &Path) {
        self.act(selector, "value", json!({"text": path})).await;
    }

    /// Headless Chromium has no clipboard, so this sends the event that pasting would.
    pub async fn paste(&self, selector: &str, text: &str) {
        let script = "const clipboardData = new DataTransfer(); clipboardData.setData('text/plain', arguments[1]);
            document.querySelector(arguments[0]).dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true}))";
        self.send("/execute/sync", json!({"script": script, "args": [selector, text]})).await.unwrap();
    }

    /// Presses each key in turn, wherever the focus is.
    pub async fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.send("/actions", json!({"actions": [keyboard]})).await.unwrap();
    }

    pub async fn tab_to(&self, selector: &str) {
        for _ in 0..200 {
            if self.eval(&format!("document.activeElement.matches({selector:?})")).await == true {
                return;
            }
            self.press(TAB).await;
        }
        panic!("{selector} cannot be reached with the keyboard");
    }

    /// `refresh`, `back` or `forward`.
    pub async fn go(&self, way: &str) {
        self.send(&format!("/{way}"), json!({})).await.unwrap();
    }

    /// A command of Chromium's DevTools protocol.
    pub async fn devtools(&self, command: &str, params: Value) {
        self.send("/goog/cdp/execute", json!({"cmd": command, "params": params})).await.unwrap();
    }

    /// The value of an expression, or of its promise; null if it throws.
    pub async fn eval(&self, expression: &str) -> Value {
        self.send("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
            .await
            .unwrap_or_default()
    }

    /// Waits until an expression is true.
    pub async fn until(&self, expression: &str) {
        for _ in 0..1_000 {
            if self.eval(&format!("Boolean({expression})")).await == true {
                return;
            }
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        panic!(
            "{expression} never held on:\n{}",
            self.eval("document.querySelector('main').innerText").await.as_str().unwrap_or_default()
        );
    }

    pub async fn has(&self, selector: &str) {
        self.until(&format!("document.querySelector({selector:?})")).await;
    }

    /// Waits until the element shows the text.
    pub async fn sees(&self, selector: &str, text: &str) {
        self.until(&format!("document.querySelector({selector:?}).innerText.replace(/\\s+/g, ' ').includes({text:?})"))
            .await;
    }

    /// Fails if the page scrolls sideways, or axe-core finds anything serious: wide and light, and narrow and dark.
    pub async fn audit(&self) {
        let axe = std::fs::read_to_string(AXE).expect("axe-core is missing; run `npm ci`");
        self.send("/execute/sync", json!({"script": axe, "args": []})).await.unwrap();
        for (width, theme) in [(390, "dark"), (1440, "light")] {
            let metrics = json!({"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": false});
            self.devtools("Emulation.setDeviceMetricsOverride", metrics).await;
            self.devtools(
                "Emulation.setEmulatedMedia",
                json!({"features": [{"name": "prefers-color-scheme", "value": theme}]}),
            )
            .await;
            let findings = "axe.run({preload: false}).then((found) => found.violations
                .filter((it) => ['serious', 'critical'].includes(it.impact)).map((it) => `${it.id}: ${it.nodes[0].html}`))";
            assert_eq!(self.eval(findings).await, json!([]), "at {width} px");
            assert_eq!(self.eval("document.documentElement.scrollWidth <= innerWidth").await, true, "at {width} px");
        }
    }

    /// Takes what has been logged to the console.
    pub async fn console(&self) -> Value {
        self.send("/se/log", json!({"type": "browser"})).await.unwrap()
    }

    /// Fails on anything that was logged to the console.
    pub async fn close(self) {
        assert_eq!(self.console().await, json!([]));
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
