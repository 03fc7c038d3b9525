//! Static files, embedded in the binary.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use rust_embed::Embed;

#[derive(Embed)]
#[folder = "static"]
struct Files;

/// A file's address, which changes with its content so that it can be cached for good.
pub fn url(path: &str) -> String {
    let hash = Files::get(path).map(|file| hex::encode(&file.metadata.sha256_hash()[..6]));
    format!("/static/{path}?v={}", hash.unwrap_or_default())
}

pub async fn serve(Path(path): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let file = Files::get(&path).ok_or(StatusCode::NOT_FOUND)?;
    let kind = [(header::CONTENT_TYPE, file.metadata.mimetype().to_owned())];
    Ok((kind, [(header::CACHE_CONTROL, "public, max-age=31536000, immutable")], file.data))
}
