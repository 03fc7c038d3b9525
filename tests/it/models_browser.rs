//! Model Arena's pages, in Chromium.

use serde_json::json;

use crate::support::browser::{Browser, ENTER, RIGHT};
use crate::support::host::MockHost;
use crate::support::{Install, Server, eventually};

const PRICED: &str = "#ask:not(.htmx-request) #start[value=run]";
const ESCAPE: &str = "\u{e00c}";
/// Control stays down until the keys that follow have been typed.
const CONTROL_ENTER: &str = "\u{e009}\u{e007}";

async fn open(server: &Server, query: &str) -> Browser {
    let browser = Browser::open(&server.sign_in_link).await;
    browser.visit(&format!("{}/app/arena{query}", server.origin)).await;
    browser
}

impl Browser {
    async fn ask(&self, prompt: &str) {
        self.has(PRICED).await;
        self.fill("#prompt", &format!("{prompt}{CONTROL_ENTER}")).await;
        self.sees(".asked", prompt).await;
    }

    /// How many answers stand side by side.
    async fn abreast(&self, count: u32) {
        let lefts = "[...document.querySelectorAll('.answer')].map((it) => it.getBoundingClientRect().left)";
        self.until(&format!("new Set({lefts}.filter((left) => left >= 0 && left < innerWidth - 20)).size === {count}"))
            .await;
    }

    async fn width(&self, width: u32) {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": false}),
        )
        .await;
    }

    /// The middle of the window is never under the composer.
    async fn tap(&self, selector: &str) {
        self.has(selector).await;
        self.eval(&format!(
            "document.querySelector({selector:?}).scrollIntoView({{block: 'center', behavior: 'instant'}})"
        ))
        .await;
        self.click(selector).await;
    }

    /// Exports the open comparison, makes its link, and gives both.
    async fn export_and_share(&self, install: &Install) -> (String, String) {
        self.devtools("Browser.setDownloadBehavior", json!({"behavior": "allow", "downloadPath": install.path("")}))
            .await;
        self.tap("#more").await;
        self.click("#menu form button").await;
        let name = format!(
            "arena-{}.md",
            self.eval("new URLSearchParams(location.search).get('session')").await.as_str().unwrap()
        );
        let markdown =
            eventually(async || std::fs::read_to_string(install.path(&name)).ok().filter(|text| !text.is_empty()))
                .await;
        self.tap("#more").await;
        self.click("#menu > button").await;
        self.sees("#sheet", "Anyone with the link").await;
        self.click("#publish").await;
        self.has("#link").await;
        (markdown, self.eval("document.getElementById('link').value").await.as_str().unwrap().to_owned())
    }
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_blind_comparison_is_played_from_the_composer_to_the_scoreboard() {
    let install = Install::new();
    let server = install.serve("--demo").await;
    let browser = open(&server, "?models=openai/gpt-5.5,anthropic/claude-sonnet-5,openai/nothing").await;
    browser.sees("main", "Skipped, because none of your hosts has it: openai/nothing").await;
    browser.until("location.search === '' && document.querySelectorAll('[data-drop]').length === 2").await;
    browser.audit().await;
    browser.click("#choose").await;
    browser.click("#listing [value='gemini/gemini-4-neon']").await;
    browser.fill("#search", &format!("grok 4.7{ENTER}")).await;
    browser.until("!document.getElementById('choose') && document.querySelector('#listing input:disabled')").await;
    browser.press(ESCAPE).await;
    browser.click("#blind").await;
    browser.ask("Write a Python function for the median").await;
    browser.sees("#answers", "≈").await;
    browser.has("#compared").await;
    browser.abreast(2).await;
    browser.until("!/≈|gpt|claude|gemini|grok|Reasoning\\b.*\\bquestion|\\$/i.test(document.getElementById('stage').innerText)").await;
    browser.audit().await;

    browser.tap("#vote-0-coding").await;
    browser.has("#answer-0.winner").await;
    browser.tap("#vote-1-coding").await;
    browser.has("#answer-1.winner").await;
    browser.tap("#vote-1-coding[aria-pressed=true]").await;
    browser.until("!document.querySelector('.crown, .winner')").await;
    browser.tap("[popovertarget=criterion]").await;
    browser.press(&format!("Tone{ENTER}")).await;
    browser.tap("[id='vote-2-custom:tone']").await;
    browser.sees(".crown", "Model C wins").await;
    browser.tap("#vote-2-best").await;
    browser.until("document.querySelectorAll('.known').length === 4 && !document.getElementById('reveal')").await;
    browser.sees(".crown", "Cost against the rest").await;
    browser.sees("#compared", "Best answer · blind").await;
    browser.has("#compared mark").await;
    browser.has("#past .won svg").await;
    browser.audit().await;

    browser.tap("label:has(#columns)").await;
    browser.abreast(4).await;
    browser.width(390).await;
    browser.abreast(1).await;
    browser.tap("#tab-1").await;
    browser.sees("#tabs", "2 / 4").await;
    browser.press(RIGHT).await;
    browser.has("#tab-2[aria-current]").await;
    browser.eval("document.getElementById('answers').scrollBy(400, 0)").await;
    browser.has("#tab-3[aria-current]").await;
    browser.until("document.getElementById('ask').getBoundingClientRect().bottom === innerHeight").await;

    let (markdown, link) = browser.export_and_share(&install).await;
    assert!(markdown.starts_with("Simulated") && markdown.contains("- Tone: "), "{markdown}");
    browser.audit().await;
    browser.visit(&link).await;
    browser.sees(".crown", "wins").await;
    browser.audit().await;
    browser.visit(&format!("{}/app/arena/scoreboard", server.origin)).await;
    browser.sees(".ranking li", "100%").await;
    browser.audit().await;
    browser.click("[href$='category=research']").await;
    browser.sees("main", "Nothing here yet").await;
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_comparison_is_reattached_stopped_run_again_and_deleted() {
    let (host, install) = MockHost::install("").await;
    let install = install.funded().await;
    let server = install.serve("").await;
    let browser = open(&server, "?models=acme/held,acme/quick").await;
    install.write("notes.txt", "my notes");
    browser.upload("#file", &install.path("notes.txt")).await;
    browser.sees("#files", "notes.txt").await;
    browser.ask("<i>Capital</i> of France?").await;
    let says = async |text: &str| {
        browser.until(&format!("[...document.querySelectorAll('#body-0 .prose')].map((it) => it.innerText).join(' ').split(/\\s+/).join(' ').trim() === {text:?}")).await
    };
    says("One. Half").await;
    browser.go("refresh").await;
    browser.tap("#vote-1-best").await;
    browser.has("#vote-1-best[aria-pressed=true]").await;
    says("One. Half").await;
    browser.press(ESCAPE).await;
    browser.sees("#answer-0", "Stopped").await;
    says("One. Half").await;
    browser.sees("#answer-1", "Paris <b>is</b> it.").await;

    host.release.cancel();
    browser.tap("#past .round").await;
    browser.click("#past .menu [href*=again]").await;
    browser.sees("#files", "notes.txt").await;
    browser.click(PRICED).await;
    browser.has("#compared").await;
    says("One. Half and half.").await;
    assert_eq!(host.asked.lock().unwrap().iter().filter(|request| request.to_string().contains("my notes")).count(), 4);

    browser
        .eval("document.querySelectorAll('.prose').forEach((it, at) => (it.style.height = `${2000 + 1000 * at}px`))")
        .await;
    browser.tap("#sync").await;
    browser.eval("document.getElementById('body-0').scrollTop = 9000").await;
    browser.until("document.getElementById('body-1').scrollTop > 2000").await;

    browser.eval("void (window.confirm = () => true)").await;
    browser.tap("#past .round").await;
    browser.click("#past .menu .bad").await;
    browser.until("!document.querySelector('.session') && document.querySelectorAll('#past tr').length === 1 && location.search === ''").await;
    browser.tap("#past th a").await;
    browser.sees("#layout", "Stored").await;
    browser.tap("#vote-0-value").await;
    browser.has("#vote-0-value[aria-pressed=true]").await;
    says("One. Half").await;

    let address = browser.eval("location.href").await;
    browser.devtools("Network.clearBrowserCookies", json!({})).await;
    browser.go("refresh").await;
    browser.until("localStorage.getItem('arena-draft')").await;
    browser.visit(install.run("login").await.ok().out.trim()).await;
    browser.until(&format!("location.href === {address} && document.querySelector('.session')")).await;
    assert_eq!(host.calls(), 4);
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, and a llama.cpp server at ARENA_TEST_LLAMA"]
async fn a_real_model_is_compared_with_itself_over_two_protocols() {
    let address = std::env::var("ARENA_TEST_LLAMA")
        .expect("ARENA_TEST_LLAMA must be an address such as http://127.0.0.1:8080/v1");
    let install = Install::new();
    let host = |protocol| {
        format!("vendors.as-{protocol} = {{ protocol = '{protocol}', base_url = '{address}', free = true }}\n")
    };
    install.write("arena.toml", ["openai", "anthropic"].map(host).concat());
    let server = install.serve("").await;
    let browser = open(&server, "").await;
    browser.click("#choose").await;
    browser.click("#listing [value^=as-openai]").await;
    browser.click("#listing [value^=as-anthropic]").await;
    browser.press(ESCAPE).await;
    browser.click("[popovertarget=settings]").await;
    browser.fill("[name=output_cap]", "40").await;
    browser.fill("[name=temperature]", &format!("0{ESCAPE}")).await;
    browser.click("#blind").await;
    browser.ask("What is the capital of France?").await;
    browser.has("#compared").await;
    for answer in ["#answer-0", "#answer-1"] {
        browser.sees(answer, "Paris").await;
    }
    browser.until("!/≈|as-openai|as-anthropic|Error/.test(document.getElementById('stage').innerText)").await;
    browser.tap("#vote-1-best").await;
    browser.has("#answer-1.winner .known").await;
    let (markdown, link) = browser.export_and_share(&install).await;
    assert!(
        ["## as-openai/", "## as-anthropic/", "(blind)", "Paris"].iter().all(|text| markdown.contains(text)),
        "{markdown}"
    );
    browser.visit(&link).await;
    browser.sees(".crown", "wins").await;
    browser.close().await;
}
