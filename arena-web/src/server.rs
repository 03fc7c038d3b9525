//! The HTTP server: routes, and the guards around all of them.

use std::io;

use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Extension, Router};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::app::App;
use crate::error::WebError;
use crate::{api, pages};

const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Cancelled when the server is to stop, so that open event streams end.
#[derive(Clone)]
pub(crate) struct Leaving(pub CancellationToken);

/// Serves until `leave` is cancelled and the requests in progress have been answered.
pub async fn serve(app: App, listener: TcpListener, leave: CancellationToken) -> io::Result<()> {
    let cross_origin =
        |_| WebError::new(StatusCode::FORBIDDEN, "a page from another site cannot make changes here").into_response();
    let router = Router::new()
        .route("/healthz", get("ok"))
        .merge(api::routes())
        .merge(pages::routes(&app.site))
        .fallback(async || WebError::new(StatusCode::NOT_FOUND, "there is nothing at this address"))
        .method_not_allowed_fallback(async || {
            WebError::new(StatusCode::METHOD_NOT_ALLOWED, "this address does not take that method")
        })
        .layer(Extension(Leaving(leave.clone())))
        .layer(CsrfLayer::new().with_rejection_response(cross_origin));
    let router = HEADERS.into_iter().fold(router, |router, (name, value)| {
        router.layer(SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value)))
    });
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, router.with_state(app)).with_graceful_shutdown(leave.cancelled_owned()).await
}
