use arena_core::store::conformance;
use arena_web::sql::{Database, Key};
use secrecy::ExposeSecret;

use crate::support::postgres;

async fn conforms(url: &str) {
    let key = Key::generate().expose_secret().parse().unwrap();
    conformance::check(Database::open(url).await.unwrap().unlock(key).await.unwrap()).await;
}

#[tokio::test]
async fn sqlite_conforms() {
    let dir = tempfile::tempdir().unwrap();
    conforms(&format!("sqlite:{}", dir.path().join("test.db").display())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_conforms() {
    conforms(&postgres::fresh_database().await).await;
}
