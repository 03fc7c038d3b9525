//! What an operator watches: readiness, metrics and the log. None of it has an input, an answer or a secret.

use std::time::{Duration, Instant};

use arena_core::{Caller, Happening, RunId};
use axum::extract::{FromRequestParts, MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hmac::Mac;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use secrecy::ExposeSecret;
use tracing::Instrument;

use crate::accounts::mac;
use crate::app::App;
use crate::error::WebError;
use crate::extract::SignedIn;
use crate::routes::Routes;

const PROBE: Duration = Duration::from_secs(2);

type Labels<const N: usize> = [(&'static str, String); N];
type Timings = Family<Labels<1>, Histogram, fn() -> Histogram>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    request_times: Timings,
    calls: Family<Labels<2>, Counter>,
    call_times: Timings,
    costs: Family<Labels<1>, Counter>,
    runs: Family<Labels<1>, Counter>,
    pub streams: Gauge,
    ready: Gauge,
}

pub fn routes() -> Routes {
    Routes::default().get("/healthz", "ok").get("/readyz", ready).get("/metrics", metrics)
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let timings = || Timings::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 9)));
        let mut registry = Registry::with_prefix("arena");
        let it = &mut registry;
        Self {
            requests: add(it, "http_requests", "Requests answered", Family::default()),
            request_times: add(it, "http_request_seconds", "Time until a reply begins", timings()),
            calls: add(it, "vendor_calls", "Calls that ended", Family::default()),
            call_times: add(it, "vendor_call_seconds", "The vendors' own time", timings()),
            costs: add(it, "vendor_cost_micro", "Known costs, in millionths of a dollar", Family::default()),
            runs: add(it, "runs", "Runs that started, and how they ended", Family::default()),
            streams: add(it, "event_streams", "Open event streams", Gauge::default()),
            ready: add(it, "ready", "Whether this process can save and is taking work", Gauge::default()),
            registry,
        }
    }

    pub fn hear(&self, happening: Happening<'_>) {
        match happening {
            Happening::Started(run) | Happening::Ended(run) => {
                let state =
                    if matches!(happening, Happening::Started(_)) { "started".into() } else { run.state().to_string() };
                tracing::info!(run_id = %run.id, team = %run.caller.team, task = %run.plan.task, cost_micro = run.cost().0, "run {state}");
                self.runs.get_or_create(&[("state", state)]).inc();
            }
            Happening::Called { offer, attempt, .. } => {
                // By host and not by model, whose name is the user's own text.
                let vendor = [("vendor", offer.seat().to_owned())];
                self.calls.get_or_create(&[vendor[0].clone(), ("status", attempt.status.name().into())]).inc();
                self.costs.get_or_create(&vendor).inc_by(attempt.cost.unwrap_or_default().0.unsigned_abs());
                attempt
                    .duration_ms
                    .inspect(|millis| self.call_times.get_or_create(&vendor).observe(f64::from(*millis) / 1e3));
            }
            _ => {}
        }
    }
}

/// Gives each request an id, and logs its route. Its address is left out, since that can have a secret.
pub async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let (id, began, method) = (format!("{:016x}", rand::random::<u64>()), Instant::now(), request.method().clone());
    let run = request.uri().path().split('/').find_map(|part| part.parse::<RunId>().ok()).map(tracing::field::display);
    let span = tracing::error_span!("request", request_id = id, run_id = run);
    let mut response = next.run(request).instrument(span.clone()).await;
    let (status, took) = (response.status().as_u16(), began.elapsed().as_secs_f64());
    tracing::info!(parent: &span, %method, route, status, ms = (took * 1e4).round() / 10.0, "answered");
    app.metrics.requests.get_or_create(&[("route", route.clone()), ("status", status.to_string())]).inc();
    app.metrics.request_times.get_or_create(&[("route", route)]).observe(took);
    response
        .headers_mut()
        .extend(HeaderValue::try_from(id).map(|id| (header::HeaderName::from_static("x-request-id"), id)));
    response
}

async fn ready(State(app): State<App>) -> (StatusCode, &'static str) {
    match tokio::time::timeout(PROBE, app.arena.is_ready()).await {
        Ok(true) => (StatusCode::OK, "ok"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "stopping, or the database is away"),
    }
}

/// For the metrics token, which needs no database, or for the installation's owner.
async fn metrics(State(app): State<App>, request: Request) -> Result<impl IntoResponse, WebError> {
    let (mut parts, _) = request.into_parts();
    let given = parts.headers.get(header::AUTHORIZATION).map_or(&[][..], HeaderValue::as_bytes);
    let digest = |token: &secrecy::SecretString| {
        mac("metrics", format!("Bearer {}", token.expose_secret()).as_bytes()).finalize()
    };
    let has_token =
        app.site.metrics_token.as_ref().is_some_and(|token| digest(token) == mac("metrics", given).finalize());
    if !has_token && SignedIn::from_request_parts(&mut parts, &app).await?.0 != Caller::OWNER {
        return Err(WebError::new(StatusCode::FORBIDDEN, "metrics are for the installation's owner"));
    }
    app.metrics.ready.set(ready(State(app.clone())).await.0.is_success().into());
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &app.metrics.registry).map_err(WebError::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
