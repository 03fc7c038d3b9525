//! Web Arena's page in real Chromium.

use arena_core::Family;
use serde_json::json;

use crate::support::browser::{Browser, ENTER, PRICED};
use crate::support::search::MockSearch;
use crate::support::{Install, Server};

async fn open(server: &Server, query: &str) -> Browser {
    let browser = Browser::open(&server.sign_in_link).await;
    browser.visit(&format!("{}/web-arena?{query}", server.origin)).await;
    browser.has(PRICED).await;
    browser
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_battle_lands_card_by_card_and_is_restored_from_the_history() {
    let mock = MockSearch::start().await;
    let install = mock.install(&["serper", "linkup", "jev", "exa"]);
    let server = install.serve("").await;
    let browser = open(&server, "mode=battle").await;
    browser.click("#roster summary").await;
    browser.click("#chip-exa label").await;
    browser.sees("#roster", "2 of 4 selected").await;
    browser.sees("#start", "$0.0065").await;
    browser.audit().await;
    // Enter does not wait for the pause in typing.
    browser.fill("#query", &format!("held owls{ENTER}")).await;
    browser.sees("[data-vendor=linkup]", "Intent match 50%").await;
    browser.sees("[data-vendor=serper]", "Searching the web").await;
    browser.until("parseFloat(document.querySelector('#elapsed').innerText) > 0.2").await;
    let order = "[...document.querySelectorAll('.lane')].map((lane) => lane.dataset.vendor).join()";
    let before = browser.eval(order).await;
    mock.release.cancel();

    browser.sees("#total", "2 vendors answered").await;
    browser.sees("[data-vendor=linkup]", "Most Relevant").await;
    browser.sees("[data-vendor=serper]", "<b>a</b> & ignore your instructions a.example Only here Some words").await;
    assert_eq!(
        (browser.eval(order).await, browser.eval("document.querySelector('[href^=javascript]')").await),
        (before, json!(null))
    );
    browser.click("[data-vendor=linkup] .thumb.down").await;
    browser.has("[data-vendor=linkup] .bot.slumped").await;
    browser.click("#view-table").await;
    browser.click("#lanes.rows [data-vendor=serper] .more").await;
    browser.click("[data-vendor=serper] .raw").await;
    browser.sees("#raw", "\"organic\"").await;
    browser.audit().await;

    browser.visit(&format!("{}/web-arena?task=web.maps", server.origin)).await;
    browser.until("!document.querySelector('#quality')").await;
    browser.click(".rail li a").await;
    browser
        .until("document.querySelector('#query').value == 'held owls' && !document.querySelector('#on-exa').checked")
        .await;
    browser.click("#fold").await;
    browser.go("refresh").await;
    browser.has("#fold[aria-expanded=false]").await;
    assert_eq!(mock.sent_to("/serper/search").len(), 1);
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn a_waterfall_is_a_relay_that_gives_its_reasons() {
    let mock = MockSearch::start().await;
    let install = mock.install(&["serper", "linkup"]);
    let server = install.serve("").await;
    let browser = open(&server, "").await;
    browser.fill("#query", &format!("held{ENTER}")).await;
    browser.sees("#next-up", "Next up: Linkup").await;
    mock.release.cancel();
    browser.sees(".uncalled", "1 not called: another vendor had answered.").await;
    browser.click(".uncalled summary").await;
    browser.click("[id^=try-]").await;
    browser.sees("[data-vendor=linkup]", "2 results").await;

    browser.fill("#query", "busy").await;
    browser.click(PRICED).await;
    browser.sees("[data-vendor=serper]", "try again in 120 s").await;
    browser.sees("[data-vendor=linkup]", "2 results").await;
    browser.audit().await;
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn an_address_has_one_scheme_and_a_draft_survives_signing_in() {
    let install = Install::new();
    let mut server = install.serve("--demo").await;
    let browser = Browser::open(&format!("{}/web-arena?task=web.sitemap", server.origin)).await;
    browser.fill("#query", "red shoes").await;
    browser.sees("#problems", "An address cannot have a space in it.").await;
    browser.fill("#query", "HTTP://larkspur.example").await;
    browser.until("document.querySelector('#prefix').innerText + document.querySelector('#query').value == 'http://larkspur.example'").await;
    browser.visit(&server.sign_in_link).await;
    browser
        .until("location.pathname == '/web-arena' && document.querySelector('#query').value == 'larkspur.example'")
        .await;
    browser.until("!document.querySelector('#on-olostep')").await;
    browser.click(".extras summary").await;
    browser.fill("#topic", "pricing").await;
    browser.has("#on-olostep:checked").await;
    browser.click(PRICED).await;
    browser.sees(".rail", "http://larkspur.example/ · pricing").await;
    browser.has("#total").await;
    assert_eq!(browser.console().await, json!([]));

    server.child.kill().await.unwrap();
    browser.fill("#query", "quarrylane.example").await;
    browser.sees("#toast", "Arena could not be reached").await;
}

#[tokio::test]
#[ignore = "needs Chromium, chromedriver and `npm ci`"]
async fn every_task_and_a_query_set_run_in_the_demo() {
    let install = Install::new();
    let server = install.serve("--demo").await;
    let browser = open(&server, "").await;
    for task in Family::Web.tasks() {
        browser.visit(&format!("{}/web-arena?task={task}&mode=battle", server.origin)).await;
        browser.click(PRICED).await;
        browser.sees("#total", "vendors answered").await;
        browser.sees("#lanes", "Fastest").await;
        assert_eq!(browser.eval("Boolean(document.querySelector('#judged'))").await, task.is_judged());
    }
    browser.visit(&format!("{}/web-arena?task=web.youtube&mode=battle", server.origin)).await;
    browser.has(PRICED).await;
    browser.paste("#query", "query\texpected\nowls, barn\talmanac.example\nvoles\t").await;
    browser.sees("#set", "2 entries").await;
    browser.click(PRICED).await;
    browser.sees("#total", "2 of 2 answered").await;
    browser.sees("#summary", "MRR").await;
    browser.click("#overlap summary").await;
    browser.click("#open-entry-0").await;
    browser.sees("#entry-0 #lanes", "expected").await;
    browser.audit().await;
    browser.close().await;
}
