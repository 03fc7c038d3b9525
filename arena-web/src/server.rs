//! The HTTP server: routes, and the guards around all of them.

use std::io;
use std::net::SocketAddr;

use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::app::App;
use crate::error::WebError;
use crate::routes::Routes;
use crate::services::intercom::Intercom;
use crate::site::Site;
use crate::{api, monitoring, pages};

const HEADERS: [(HeaderName, &str); 3] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

fn all_routes(site: &Site) -> Routes {
    monitoring::routes().merge(api::routes()).merge(pages::routes(site))
}

/// The method and path of every route, with all arenas on.
pub fn routes() -> Vec<(Method, String)> {
    all_routes(&Site::default()).list.into_iter().map(|route| (route.method, route.path)).collect()
}

/// Serves until `leave` is cancelled and the requests in progress have been answered.
pub async fn serve(app: App, listener: TcpListener, leave: CancellationToken) -> io::Result<()> {
    let cross_origin =
        |_| WebError::new(StatusCode::FORBIDDEN, "a page from another site cannot make changes here").into_response();
    let router = all_routes(&app.site)
        .router
        .fallback(async || WebError::new(StatusCode::NOT_FOUND, "there is nothing at this address"))
        .method_not_allowed_fallback(async || {
            WebError::new(StatusCode::METHOD_NOT_ALLOWED, "this address does not take that method")
        })
        .layer(from_fn_with_state(app.clone(), pages::page_views))
        .layer(CsrfLayer::new().with_rejection_response(cross_origin))
        .layer(from_fn_with_state(app.clone(), monitoring::observe));
    let sources = app.site.services.intercom.as_ref().map_or("default-src 'self'".into(), Intercom::policy);
    let policy = format!("{sources}; base-uri 'none'; form-action 'self'; frame-ancestors 'none'");
    let router = HEADERS.into_iter().fold(router, |router, (name, value)| {
        router.layer(SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value)))
    });
    let policy = HeaderValue::try_from(policy).map_err(io::Error::other)?;
    let router = router.layer(SetResponseHeaderLayer::if_not_present(header::CONTENT_SECURITY_POLICY, policy));
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let service = router.with_state(app.clone()).into_make_service_with_connect_info::<SocketAddr>();
    let left = async move {
        leave.cancelled().await;
        app.streams.leaving.cancel();
    };
    axum::serve(listener, service).with_graceful_shutdown(left).await
}
