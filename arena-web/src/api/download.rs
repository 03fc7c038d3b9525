//! Sends an export as it is written.

use std::io::{self, Write};

use arena_core::RunId;
use arena_core::export::{Export, Form};
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use futures_util::stream;
use tokio::sync::mpsc;

use super::Reply;
use super::requests::ExportParams;
use crate::app::App;
use crate::extract::{Ids, Params, SignedIn};

pub const MEDIA: &[&str] =
    &["text/csv", "application/json", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"];
const CHUNK_BYTES: usize = 64 << 10;

struct Chunks(mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub async fn export(
    State(app): State<App>,
    SignedIn(caller): SignedIn,
    Ids(id): Ids<RunId>,
    Params(ExportParams { form, format }): Params<ExportParams>,
) -> Reply {
    // Once the body has begun, the status cannot say that there is no such run.
    app.arena.run(caller, id).await?;
    let (sender, mut receiver) = mpsc::channel(2);
    let writer = io::BufWriter::with_capacity(CHUNK_BYTES, Chunks(sender.clone()));
    let export = Export { form, format, is_simulated: app.is_demo() };
    tokio::spawn(async move {
        if let Err(error) = app.arena.export(caller, id, export, writer).await {
            // This breaks the connection, so that a part of a file is not taken for the whole.
            if sender.send(Err(io::Error::other("the export failed"))).await.is_ok() {
                tracing::error!(%error, run = %id, "an export failed");
            }
        }
    });
    let suffix = match form {
        Form::Rows => "",
        Form::Attempts => "-attempts",
        Form::Vendors => "-vendors",
    };
    let name = format!("arena-{id}{suffix}.{}", format.extension());
    let headers = [
        (header::CONTENT_TYPE, format.media_type().to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    Ok((headers, Body::from_stream(stream::poll_fn(move |context| receiver.poll_recv(context)))).into_response())
}
