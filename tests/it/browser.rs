//! The pages in real Chromium. Hunter and Tomba are on the mock; Tomba is the cheaper, and also verifies.

use serde_json::json;

use crate::support::browser::{Browser, END, ENTER, HOME, PRICED, RIGHT};
use crate::support::vendor::MockVendor;
use crate::support::{Install, KEY, Server, battle};

const CELLS: &str = "[...document.querySelectorAll('[name=cell]')].map((cell) => cell.value).join()";

struct Stage {
    mock: MockVendor,
    install: Install,
    server: Server,
    browser: Browser,
}

impl Stage {
    async fn open() -> Self {
        let mock = MockVendor::start().await;
        let by_name = format!("vendors.wiza = {{ api_key = 'k', base_url = '{}/wiza' }}", mock.origin);
        let install = Install::with_vendors(&mock, &by_name).funded().await;
        let server = install.serve("").await;
        let browser = Browser::open(&server.sign_in_link).await;
        browser.has(PRICED).await;
        Self { mock, install, server, browser }
    }

    /// Replaces the examples with one person at each of these domains.
    async fn enter(&self, domains: &[&str]) {
        self.browser.click("[value='remove:1']").await;
        self.browser.until(&format!("{CELLS} == 'Imke Tarrowby,larkspur.example'")).await;
        let rows: String = domains.iter().map(|domain| format!("Imke Tarrowby\t{domain}.example\n")).collect();
        self.browser.paste("#cell-0-full_name", &rows).await;
        self.browser.until(&format!("{CELLS}.includes('{}.example')", domains[0])).await;
    }

    async fn start(&self) {
        self.browser.click(PRICED).await;
        self.browser.has("#run").await;
    }

    async fn show(&self, run: &str) {
        self.browser
            .visit(&format!("{}/enrich-arena?run={}", self.server.origin, run.rsplit('/').next().unwrap()))
            .await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn rows_are_pasted_and_a_battle_runs_once() {
    let stage = Stage::open().await;
    let browser = &stage.browser;
    browser.paste("#cell-0-full_name", "a\tb\tc\nd\te\tf").await;
    browser.sees("#problems", "Nothing was pasted").await;
    browser
        .paste("#cell-0-domain", "Website\tName\nhit.example\tAna Marr\ndead.example\tBo Marr\nmiss.example\tCy Marr")
        .await;
    browser.until(&format!("{CELLS} == 'Ana Marr,hit.example,Bo Marr,dead.example,Cy Marr,miss.example,Rafael Okonedo,quarrylane.example'")).await;
    browser.click("label:has(#mode-battle)").await;
    browser.sees("#start", "Run for up to $0.303").await;
    browser.audit().await;

    browser.eval("[1, 2].forEach(() => document.querySelector('#start').click())").await;
    browser.sees("#state", "Battle completed").await;
    browser.sees("#entry-1", "Invalid").await;
    browser.has("#fighter-tomba .belt.cheapest").await;
    browser.click("#filter-unresolved").await;
    browser.until("document.querySelectorAll('#matrix > table > tbody').length == 2").await;
    browser.click("#open-entry-1").await;
    browser.sees(".nested", "Invalid email, reported automatically").await;
    browser.audit().await;
    assert_eq!(browser.eval("/Marr|example/.test(location.href)").await, false);
    stage.mock.assert_calls_each_once(8 + 3);
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_reordered_waterfall_is_followed_by_try_and_verify() {
    let stage = Stage::open().await;
    let browser = &stage.browser;
    stage.enter(&["hit"]).await;
    browser.click("#verify").await;
    browser.sees("#go", "at most $0.0334").await;
    browser.click("#earlier-hunter").await;
    browser.sees("#start", "Run from $0.0245").await;
    stage.start().await;
    browser.sees("#result-0-1", "Another vendor had answered").await;
    browser.click("#try-0-1").await;
    browser.sees("#result-0-1", "imke@hit.example").await;
    browser.click("#verify-0-0").await;
    browser.sees("#result-0-1", "Valid").await;
    browser.click("#open-0-0").await;
    browser.sees("#detail-0-0", "Checked by Tomba").await;
    browser.sees("#detail-0-0", "Raw answer").await;
    browser.sees("#balance", "$99.96").await;
    browser.audit().await;
    assert_eq!(stage.mock.calls(), ["check imke@hit.example", "hunter hit.example", "tomba hit.example"]);
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn thumbs_move_the_crown_and_a_failed_save_is_rolled_back() {
    let stage = Stage::open().await;
    let browser = &stage.browser;
    stage.show(&stage.server.start(&battle(&["hit"], &["hunter", "tomba"])).await).await;
    browser.sees("#state", "completed").await;
    let crowned = |vendor| {
        format!(
            "[...document.querySelectorAll('.fighters li:has(.crown)')].map((it) => it.id).join() == 'fighter-{vendor}'"
        )
    };
    browser.click("[aria-label='Good result from Hunter']").await;
    browser.until(&crowned("hunter")).await;
    browser.click("[aria-label='Wrong result from Hunter']").await;
    browser.has("#fighter-hunter.fallen").await;
    browser.has("tbody[open] .report").await;
    browser.click("[aria-label='Good result from Tomba']").await;
    browser.until(&crowned("tomba")).await;

    browser.devtools("Network.enable", json!({})).await;
    browser.devtools("Network.setBlockedURLs", json!({"urls": ["*/rating*"]})).await;
    browser.click("[aria-label='Wrong result from Tomba']").await;
    browser.sees("#toast", "not saved").await;
    browser.has("[aria-label='Good result from Tomba'][aria-pressed=true] + [aria-pressed=false]").await;
    browser.console().await;
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_file_is_mapped_run_and_exported() {
    let stage = Stage::open().await;
    let browser = &stage.browser;
    stage.install.write("leads.csv", "Id,Who,Website\n7,Ana Marr,hit.example\n8,Bo,hit.example\n");
    browser.upload("#file", &stage.install.path("leads.csv")).await;
    browser.sees("#problems", "No columns were found").await;
    browser.click("#column-full_name [value='full_name=B']").await;
    browser.sees(".attached", "Row 3: full_name: give both a first and a last name").await;
    browser.audit().await;
    browser.click("#skip").await;
    stage.start().await;
    browser.has("#export-csv").await;
    let file = browser.eval("fetch(document.querySelector('#export-csv').href).then((reply) => reply.text())").await;
    let lines: Vec<_> = file.as_str().unwrap().lines().collect();
    assert!(
        lines.len() == 3
            && lines[1].starts_with("7,Ana Marr,hit.example,imke@hit.example,")
            && lines[2].contains("skipped"),
        "{file}"
    );
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_long_paste_becomes_a_list_with_the_rows_that_were_typed() {
    let stage = Stage::open().await;
    stage.browser.fill("#cell-0-full_name", "Ana Marr").await;
    let rows: String = (0..60).map(|at| format!("Bo Marr\tmiss{at}.example\n")).collect();
    stage.browser.paste("#cell-1-full_name", &rows).await;
    stage.browser.sees(".attached", "61 entries").await;
    stage.start().await;
    stage.browser.sees("#entry-0", "Ana Marr").await;
    stage.browser.click("#next").await;
    stage.browser.sees("#entry-20", "miss19.example").await;
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_run_is_stopped_and_resumed() {
    let stage = Stage::open().await;
    let browser = &stage.browser;
    stage.enter(&["held1", "held2", "held3", "held4", "hit"]).await;
    stage.start().await;
    browser.has("#fighter-tomba.punching").await;
    assert_ne!(browser.eval("document.getAnimations().length").await, 0);
    browser
        .devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-reduced-motion", "value": "reduce"}]}),
        )
        .await;
    browser.until("document.getAnimations().length == 0").await;
    browser.has("#controls:disabled").await;
    browser.click("#stop").await;
    browser.sees("#summary", "Stopping").await;
    stage.mock.release.cancel();
    browser.sees("#ending", "The run was stopped").await;
    browser.has("#controls:enabled").await;
    browser.audit().await;
    browser.click("#resume button").await;
    browser.sees("#resume", "Resume for up to").await;
    browser.click("#resume button").await;
    browser.sees("#state", "completed").await;
    stage.mock.assert_calls_each_once(5 + 5);
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_live_run_survives_a_reload_and_a_dropped_connection_without_disturbing_a_note() {
    let stage = Stage::open().await;
    let browser = &stage.browser;
    stage.enter(&["hit", "held"]).await;
    stage.start().await;
    browser.click("#open-entry-0").await;
    browser.has(".nested").await;
    browser.go("refresh").await;
    browser.click("#open-0-0:enabled").await;
    browser.fill("#note-0-0", "left in M").await;
    browser.audit().await;

    browser.eval("document.querySelector('[id^=live-]')._htmx.sse.reader.cancel()").await;
    stage.mock.release.cancel();
    browser.sees("#state", "completed").await;
    browser.press(&format!("ay{ENTER}")).await;
    browser.sees("#detail-0-0", "left in May").await;
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn history_reopens_a_run_and_back_returns_to_the_draft() {
    let stage = Stage::open().await;
    let browser = &stage.browser;
    for index in 0..31 {
        stage.server.play(&battle(&[format!("hit{index}")], &["tomba"])).await;
    }
    browser.fill("#cell-0-full_name", "Ana Marr").await;
    browser.click("#on-hunter").await;
    browser.has("#fighter-hunter.benched").await;
    browser.go("refresh").await;
    browser
        .until(&format!("{CELLS}.startsWith('Ana Marr') && document.querySelector('#fighter-hunter.benched')"))
        .await;

    browser.click(".rail li button").await;
    browser.click(".rail li:nth-child(31) a").await;
    browser.sees("#run", "imke@hit0.example").await;
    assert_eq!(browser.eval(CELLS).await, "Imke Tarrowby,hit0.example");
    browser.go("back").await;
    browser.until(&format!("{CELLS}.startsWith('Ana Marr') && !document.querySelector('#run')")).await;
    browser.click("#input [value=linkedin_url]").await;
    browser.until(&format!("{CELLS}.includes('linkedin.com') && location.search.includes('input=linkedin_url')")).await;
    browser.go("back").await;
    browser.has("#cell-0-full_name").await;

    stage.show("0000000000000001").await;
    browser.sees("main", "It has expired, or it is someone else's").await;
    assert_eq!(browser.console().await.as_array().unwrap().len(), 1, "only the page's own 404");
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_draft_and_a_saved_run_survive_signing_in() {
    let install = Install::new();
    let server = install.serve("").await;
    let browser = Browser::open(&format!("{}/enrich-arena?task=people.phone.verify", server.origin)).await;
    browser.fill("#cell-0-phone", "+1 202 555 0199").await;
    browser.click("#start").await;
    browser.sees("#account", "arena login").await;
    browser.audit().await;
    browser.visit(&server.sign_in_link).await;
    browser.click(PRICED).await;
    browser.sees("#matrix", "+12025550199").await;

    let run = browser.eval("location.href").await;
    browser.click(".account [popovertarget]").await;
    browser.click("#sign-out button").await;
    browser.sees(".account", "Sign in").await;
    browser.visit(run.as_str().unwrap()).await;
    browser.until("localStorage.length && document.querySelector('#saved-run')").await;
    browser.visit(install.run("login").await.ok().out.trim()).await;
    browser.sees("#matrix", "+12025550199").await;
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn the_keyboard_alone_runs_and_rates() {
    let stage = Stage::open().await;
    let browser = &stage.browser;
    browser.tab_to("[role=tab]").await;
    for (key, task) in [
        (END, "Find similar companies"),
        (RIGHT, "Find work email"),
        (RIGHT, "Find phone number"),
        (HOME, "Find work email"),
    ] {
        browser.press(key).await;
        browser.sees("[role=tab][aria-selected=true]:focus", task).await;
    }
    browser.has(PRICED).await;
    browser.tab_to("[value='remove:1']").await;
    browser.press(ENTER).await;
    browser.has("#cell-0-full_name:focus").await;
    browser.press(ENTER).await;
    browser.tab_to("#on-hunter").await;
    browser.press(" ").await;
    browser.has("#fighter-hunter.benched #on-hunter:focus").await;
    stage.mock.assert_calls_each_once(0);
    browser.tab_to("#start").await;
    browser.press(ENTER).await;
    browser.sees("#state", "completed").await;
    browser.tab_to("#open-0-0").await;
    browser.press(ENTER).await;
    browser.sees("#detail-0-0", "Raw answer").await;
    browser.tab_to("#up-0-0").await;
    browser.press(" ").await;
    browser.has("#fighter-tomba .crown").await;
    browser.has("#up-0-0:focus[aria-pressed=true]").await;
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn markup_stays_text_and_a_script_address_is_no_link() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let stage = Stage::open().await;
    let browser = &stage.browser;
    let plan = json!({"capability": "companies.enrich", "identity": {"domain": "markup.example"}, "providers": ["hunter", "tomba"]});
    stage.show(&stage.server.start(&plan).await).await;
    browser.sees("#state", "completed").await;
    browser.sees("#result-0-0 .answer", MARKUP).await;
    browser.click("#open-0-0").await;
    browser.fill("#note-0-0", &format!("{MARKUP}{ENTER}")).await;
    browser.sees("#detail-0-0 q", MARKUP).await;
    browser.click("#detail-0-0 summary").await;
    browser.sees("#detail-0-0 pre", "javascript:alert").await;
    let is_inert = "!document.querySelector('img[src=x], a[href^=javascript]')";
    assert_eq!(browser.eval(is_inert).await, true);

    let plan =
        json!({"capability": "companies.enrich", "identity": {"name": format!("\"{MARKUP}")}, "providers": ["wiza"]});
    stage.show(&stage.server.start(&plan).await).await;
    browser.sees(".rail", MARKUP).await;
    assert_eq!((browser.eval(CELLS).await, browser.eval(is_inert).await), (json!(format!("\"{MARKUP}")), json!(true)));
    stage.browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_key_is_added_priced_used_and_removed() {
    let (mock, install) = (MockVendor::start().await, Install::new());
    install.write("arena.toml", format!("vendors.hunter.base_url = '{}/hunter'", mock.origin));
    let server = install.serve("").await;
    let browser = Browser::open(&server.sign_in_link).await;
    browser.sees("#prices", "None of this task's vendors has a key yet").await;
    browser.audit().await;
    browser.click("[href='/keys#body-hunter']").await;
    browser.fill("#key-of-hunter", &format!("{KEY}{ENTER}")).await;
    browser.fill("#key-hunter [name='people.email.find']", &format!("0.01{ENTER}")).await;
    browser.sees("#key-hunter", "Prices saved").await;
    browser.audit().await;
    browser.go("refresh").await;
    assert!(!browser.eval("document.documentElement.outerHTML").await.as_str().unwrap().contains(KEY));

    let run = server.play(&battle(&["hit", "echo"], &["hunter"])).await;
    assert_eq!((&run["cost_micro"], &run["results"][1]["raw"]["key"]), (&json!(10_000), &json!("[secret]")));
    browser.eval("[window.confirm = () => true, document.querySelector('#key-hunter').open = true].length").await;
    browser.click("#key-hunter [value=remove]").await;
    browser.sees("#key-hunter", "Key removed").await;
    assert_eq!(server.try_post("/arena/plans", &battle(&["hit"], &["hunter"])).await.0, 422);
    browser.close().await;
}
