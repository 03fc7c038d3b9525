use crate::support::Install;
use crate::support::browser::Browser;
use crate::support::vendor::MockVendor;

#[tokio::test]
#[ignore = "needs Chromium and chromedriver"]
async fn a_battle_is_quoted_run_and_shown_live() {
    let mock = MockVendor::start().await;
    let install = Install::with_vendors(&mock, "").funded().await;
    let server = install.serve("").await;
    let browser = Browser::open(&server.sign_in_link).await;
    browser.click("[value=battle]").await;
    browser.fill("#rows", "Imke Tarrowby, held.example").await;
    browser.sees("#quote button", "Run Battle · up to $0.0334").await;
    browser.click("#quote button").await;
    browser.sees("#run", "running").await;
    mock.release.cancel();
    browser.sees("#run", "imke@held.example").await;
    browser.sees("#run h2", "completed").await;
    browser.close().await;
    mock.assert_calls_each_once(2);
}
