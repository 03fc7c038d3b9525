//! What handlers are given: the caller, and a request's parts already checked.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use arena_core::{Caller, RunError};
use axum::body::Bytes;
use axum::extract::multipart::MultipartError;
use axum::extract::{ConnectInfo, DefaultBodyLimit, FromRequest, FromRequestParts, Multipart, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum_extra::extract::CookieJar;
use serde::de::DeserializeOwned;

use crate::accounts::Credential;
use crate::app::App;
use crate::error::WebError;
use crate::mistake;

/// The most that a request without a list may carry.
const SMALL_BODY: usize = 64 << 10;
/// The most that a request with a list may carry.
pub const LIST_BODY: usize = arena_core::sheet::MOST_BYTES;
/// A file, and room for the form around it.
const UPLOAD_BODY: usize = LIST_BODY + SMALL_BODY;

/// Someone with a live API token or session.
pub struct SignedIn(pub Caller);

/// Anyone at all.
pub struct Visitor(pub Option<Caller>);

/// Someone with a session. A token is not enough, so that one which leaks cannot make others.
pub struct InBrowser {
    pub caller: Caller,
    pub session: String,
}

/// The network that a request came from.
pub struct Client(pub String);

/// Identifiers in the path. One that is malformed names nothing, like one that is someone else's.
pub struct Ids<T>(pub T);

/// The query string.
pub struct Params<T>(pub T);

/// Browsers share cookies between ports, so the demo's has its own name.
pub fn session_cookie(app: &App) -> &'static str {
    if app.is_demo() { "arena_demo_session" } else { "arena_session" }
}

pub fn unauthorized() -> WebError {
    WebError::new(
        StatusCode::UNAUTHORIZED,
        "sign in, or send a token from the team's page or `arena token` as `Authorization: Bearer TOKEN`",
    )
}

impl FromRequestParts<App> for Visitor {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, WebError> {
        if let Some(authorization) = parts.headers.get(header::AUTHORIZATION) {
            let bearer = authorization.to_str().ok().and_then(|value| value.split_once(' '));
            // Another scheme may be a proxy's own, with a session cookie beside it.
            if let Some((_, token)) = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
                return Ok(Self(Some(
                    app.accounts.identify(Credential::ApiToken, token.trim()).await?.ok_or_else(unauthorized)?,
                )));
            }
        }
        Ok(Self(InBrowser::of(parts, app).await?.map(|browser| browser.caller)))
    }
}

impl InBrowser {
    async fn of(parts: &Parts, app: &App) -> Result<Option<Self>, WebError> {
        let jar = CookieJar::from_headers(&parts.headers);
        let Some(session) = jar.get(session_cookie(app)).map(|cookie| cookie.value().to_owned()) else {
            return Ok(None);
        };
        let Some(caller) = app.accounts.identify(Credential::Session, &session).await? else { return Ok(None) };
        if !parts.method.is_safe()
            && parts.headers.get("arena-team").is_some_and(|team| *team != caller.team.to_string())
        {
            return Err(WebError::new(StatusCode::CONFLICT, "you have changed team in another tab; reload this one"));
        }
        Ok(Some(Self { caller, session }))
    }
}

impl FromRequestParts<App> for InBrowser {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, WebError> {
        Self::of(parts, app)
            .await?
            .ok_or_else(|| WebError::new(StatusCode::UNAUTHORIZED, "sign in with a browser for this"))
    }
}

impl FromRequestParts<App> for Client {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, WebError> {
        // Only the last address is the proxy's own word.
        let forwarded = parts.headers.get_all("x-forwarded-for").iter().next_back().filter(|_| app.site.behind_proxy);
        let forwarded = forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        Ok(Self(match forwarded.or(peer).map(|address| address.to_canonical()) {
            // One subscriber has a whole /64.
            Some(IpAddr::V6(address)) => format!("{:x}", address.to_bits() >> 64),
            address => format!("{address:?}"),
        }))
    }
}

impl FromRequestParts<App> for SignedIn {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, WebError> {
        Visitor::from_request_parts(parts, app).await?.0.map(Self).ok_or_else(unauthorized)
    }
}

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Ids<T> {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, WebError> {
        Path::from_request_parts(parts, app).await.map(|Path(ids)| Self(ids)).map_err(|_| RunError::NotFound.into())
    }
}

impl<T: DeserializeOwned> FromRequestParts<App> for Params<T> {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, WebError> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(params)| Self(params))
            .map_err(|error| WebError::invalid(format!("{:.200}", error.body_text())))
    }
}

/// A small JSON body.
pub struct Small<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Small<T> {
    type Rejection = WebError;

    async fn from_request(request: Request, _: &App) -> Result<Self, WebError> {
        json(&body(request, SMALL_BODY).await?).map(Self)
    }
}

fn too_large(limit: usize) -> WebError {
    let size = if limit < 1 << 20 { format!("{} KB", limit >> 10) } else { format!("{} MB", limit >> 20) };
    WebError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("this request can be at most {size}"))
}

fn refuse_early(request: &Request, limit: usize) -> Result<(), WebError> {
    if axum::body::HttpBody::size_hint(request.body()).lower() > limit as u64 { Err(too_large(limit)) } else { Ok(()) }
}

/// Reads a body, and stops as soon as it is known to be too large.
pub async fn body(request: Request, limit: usize) -> Result<Bytes, WebError> {
    refuse_early(&request, limit)?;
    axum::body::to_bytes(request.into_body(), limit).await.map_err(|_| too_large(limit))
}

pub fn is_multipart(request: &Request) -> bool {
    request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"))
}

/// A form's fields, in order.
pub struct Fields(pub Vec<Part>);

pub struct Part {
    pub name: String,
    file_name: Option<String>,
    pub bytes: Bytes,
}

/// A small form without files.
impl FromRequest<App> for Fields {
    type Rejection = WebError;

    async fn from_request(request: Request, _: &App) -> Result<Self, WebError> {
        let body = body(request, SMALL_BODY).await?;
        let fields = url::form_urlencoded::parse(&body).into_owned();
        Ok(Self(fields.map(|(name, value)| Part { name, file_name: None, bytes: value.into() }).collect()))
    }
}

impl Fields {
    /// Reads `multipart/form-data`. Only someone who has signed in may send a whole list.
    pub async fn of_upload(mut request: Request, is_signed_in: bool) -> Result<Self, WebError> {
        let limit = if is_signed_in { UPLOAD_BODY } else { SMALL_BODY };
        refuse_early(&request, limit)?;
        DefaultBodyLimit::max(limit).apply(&mut request);
        let refuse = |error: MultipartError| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(limit),
            _ => WebError::invalid("the form is malformed or incomplete"),
        };
        let mut form =
            Multipart::from_request(request, &()).await.map_err(|error| WebError::invalid(error.body_text()))?;
        let mut parts = Vec::new();
        while let Some(part) = form.next_field().await.map_err(refuse)? {
            let (name, file_name) = (part.name().unwrap_or_default().to_owned(), part.file_name().map(String::from));
            parts.push(Part { name, file_name, bytes: part.bytes().await.map_err(refuse)? });
        }
        Ok(Self(parts))
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |part| part.name == name).map(|part| str::from_utf8(&part.bytes).unwrap_or_default())
    }

    /// Empty if there is no such field.
    pub fn text(&self, name: &'static str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn parse<T: FromStr>(&self, name: &'static str) -> Result<T, WebError> {
        self.text(name).parse().map_err(|_| WebError::invalid(format!("the form has no valid {name}")))
    }

    /// Each file's name and content. A browser sends an input with no file as one without a name.
    pub fn files(&self, name: &'static str) -> impl Iterator<Item = (&str, &Bytes)> {
        let parts = self.0.iter().filter(move |part| part.name == name);
        parts.filter_map(|part| Some((part.file_name.as_deref().filter(|name| !name.is_empty())?, &part.bytes)))
    }

    pub fn file(&self, name: &'static str) -> Option<(&str, &Bytes)> {
        self.files(name).next()
    }
}

/// Reads a JSON object. An empty body counts as one with no members.
pub fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T, WebError> {
    let mut document = serde_json::Deserializer::from_slice(if body.is_empty() { b"{}" } else { body });
    let value = serde_path_to_error::deserialize(&mut document);
    let value =
        value.map_err(|error| WebError::invalid(mistake::describe(error.path(), &error.inner().to_string())))?;
    document.end().map(|()| value).map_err(WebError::invalid)
}

/// Keeps work that grows with a list off the threads that time vendors' calls.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, WebError> + Send + 'static,
) -> Result<T, WebError> {
    tokio::task::spawn_blocking(work).await.map_err(WebError::internal)?
}
