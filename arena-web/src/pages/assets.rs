//! Static files, embedded in the binary.

use std::borrow::Cow;

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use rust_embed::Embed;

#[derive(Embed)]
#[folder = "static"]
struct Files;

/// A file's address, which changes with its content so that it can be cached for good.
pub fn find(path: &str) -> Option<String> {
    Some(format!("/static/{path}?v={}", hex::encode(&Files::get(path)?.metadata.sha256_hash()[..6])))
}

pub fn url(path: &str) -> String {
    find(path).unwrap_or_default()
}

/// A style sheet for a page that has to stand alone, and so can load no font.
pub fn inline(path: &str) -> String {
    let sheet = Files::get(path).map(|file| String::from_utf8_lossy(&file.data).into_owned()).unwrap_or_default();
    sheet.split_inclusive('\n').filter(|line| !line.starts_with("@font-face")).collect()
}

pub async fn serve(Path(path): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let mut file = Files::get(&path).ok_or(StatusCode::NOT_FOUND)?;
    if path.ends_with(".css") {
        let sheet = String::from_utf8_lossy(&file.data).into_owned();
        let fonts = Files::iter().filter(|font| font.ends_with(".woff2"));
        file.data = Cow::Owned(fonts.fold(sheet, |sheet, font| sheet.replace(&*font, &url(&font))).into_bytes());
    }
    let kind = [(header::CONTENT_TYPE, file.metadata.mimetype().to_owned())];
    Ok((kind, [(header::CACHE_CONTROL, "public, max-age=31536000, immutable")], file.data))
}
