//! Settings, catalog files and the encryption key.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::vendor::MockVendor;
use crate::support::{Install, each};

const ONE_NUMBER: &str = "run people.phone.verify --input phone=+12025550143";

#[tokio::test]
async fn a_mistyped_setting_names_its_file_and_key_and_never_its_value() {
    let install = Install::new();
    let cases = [
        ("[vendors.hunter]\napikey = 'hush'", "vendors.hunter.apikey: unknown name; expected one of `api_key`"),
        ("[vendors.huntr]\napi_key = 'hush'", "vendors.huntr: there is no such vendor"),
        ("[vendors]\nhunter = 'hush'", "vendors.hunter: expected"),
        ("[vendors.hunter]\napi_key = hush", "line 2:"),
        ("[vendors.hunter]\nbase_url = 'hush'", "vendors.hunter.base_url: expected an address"),
        ("[vendors.hunter]\nconcurrency = 0", "vendors.hunter.concurrency: expected a nonzero"),
        (
            "[vendors.hunter]\nprices = { 'people.phone.verify' = 1 }",
            "vendors.hunter.prices: this vendor does not serve",
        ),
        ("[limits]\nrun_ceiling_usd = -1", "limits.run_ceiling_usd: expected dollars"),
    ];
    for (settings, message) in cases {
        install.write("arena.toml", settings);
        let ran = install.run("vendors").await.fails(1, &format!("arena.toml: {message}"));
        assert!(!ran.err.contains("hush"), "{ran:?}");
    }
    install.run("vendors --config absent.toml").await.fails(1, "absent.toml");
}

#[tokio::test]
async fn only_prefixed_variables_give_keys() {
    let mut install = Install::new();
    install.variables = vec![
        ("ARENA_HUNTER_API_KEY", "k".into()),
        ("PROSPEO_API_KEY", "k".into()),
        ("ARENA_TOMBA_API_KEY", "k".into()),
    ];
    let vendors = install.run("vendors people.email.find --format json").await.json();
    let available = vendors.as_array().unwrap().iter().filter(|vendor| vendor["available"] == true);
    assert_eq!(
        available.map(|vendor| [&vendor["provider"], &vendor["tier"]]).collect::<Vec<_>>(),
        [["hunter", "own_key"]]
    );
}

#[tokio::test]
async fn a_file_in_the_catalog_folder_adds_a_vendor() {
    let (mock, install) = (MockVendor::start().await, Install::new());
    let file = format!(
        "id = 'ours'\nname = 'Ours'\nbase_url = '{}'\n[[endpoints]]\nid = 'ours.find'\ntask = 'people.email.find'\nroute = 'GET /find'
        price.basis = 'free'\noutput.email = '.data.email'\nrequests = [{{ input = ['full_name', 'domain'], query = '{{domain}}' }}]",
        mock.origin
    );
    install.write("catalog/ours.toml", &file);
    let run = install
        .run("run people.email.find --input full_name=A~B --input domain=hit.example --format json")
        .await
        .json();
    assert_eq!((each(&run, "provider"), each(&run, "state")), (json!(["ours"]), json!(["hit"])));
    install.write("catalog/ours.toml", file.replace(".data.email", ".data |"));
    install.run("vendors").await.fails(1, "ours.toml: endpoint ours.find: output.email: jq expected");
}

#[tokio::test]
async fn a_missing_or_wrong_key_stops_the_start_and_is_never_replaced() {
    let mut install = Install::new();
    install.run(ONE_NUMBER).await.ok();
    let key = install.read("secret.key");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&install.path("secret.key").metadata().unwrap().permissions()) & 0o777,
        0o600
    );

    std::fs::remove_file(install.path("secret.key")).unwrap();
    install.run("runs").await.fails(1, "secret.key: the encryption key is missing");
    assert!(!install.path("secret.key").exists());
    for (wrong, message) in [
        (format!("{}=", "A".repeat(43)), "not the key that the database was created with"),
        (String::new(), "not a Fernet key"),
    ] {
        install.write("secret.key", &wrong);
        install.run("serve").await.fails(1, message);
        assert_eq!(install.read("secret.key"), wrong);
    }
    install.variables.push(("ARENA_SECRET_KEY", key));
    assert!(install.run("runs").await.ok().out.contains("+12025550143"));
}

#[tokio::test]
async fn processes_that_start_together_share_one_key_and_owner() {
    let install = Install::new();
    join_all((0..6).map(|_| async { install.run("credit add 1").await.ok() })).await;
    assert_eq!(install.run("credit").await.out, "Balance: $6.00\n");
}
