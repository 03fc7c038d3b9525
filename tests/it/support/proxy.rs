//! With `ARENA_TEST_NGINX` set, each test's server is two nodes behind the nginx settings in `deploy/`.

use super::peers::{free_port, listening};
use super::{Install, Server, postgres};

pub fn is_wanted() -> bool {
    std::env::var_os("ARENA_TEST_NGINX").is_some()
}

/// PostgreSQL, and the proxy's address. A demo keeps its own SQLite file, which its two nodes then share.
pub fn variables() -> Vec<(&'static str, String)> {
    let both = async {
        vec![
            ("ARENA_DATABASE_URL", postgres::fresh_database().await),
            ("ARENA_URL", format!("http://127.0.0.1:{}", free_port().await)),
        ]
    };
    std::thread::spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(both)).join().unwrap()
}

pub async fn in_front_of(install: &Install, [one, other]: [Server; 2]) -> Server {
    let origin = install.variables.iter().find(|(name, _)| *name == "ARENA_URL").unwrap().1.clone();
    let address = origin.trim_start_matches("http://");
    let nodes = [&one, &other].map(|node| format!("server {};", node.origin.trim_start_matches("http://"))).concat();
    let site =
        include_str!("../../../deploy/nginx.conf").replace("server arena:8787;", &nodes).replace("8080", address);
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;")).concat();
    install.write(
        "nginx.conf",
        format!(
            "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {folders}\n{site} }}"
        ),
    );
    let arguments = ["-p", install.dir.path().to_str().unwrap(), "-c", "nginx.conf", "-e", "stderr"];
    let child = listening(address.rsplit(':').next().unwrap().parse().unwrap(), "nginx", &arguments).await;
    let sign_in_link = one.sign_in_link.replace(&one.origin, &origin);
    Server { child, origin, sign_in_link, _nodes: vec![one.child, other.child], ..one }
}
