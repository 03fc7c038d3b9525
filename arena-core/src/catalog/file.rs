//! The catalog file format.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use url::Url;

use super::expressions::{Errors, Expression, Parts, Rules};
use super::sample::SampleFile;
use super::{DEFAULT_CONCURRENCY, Endpoint, Needs, Vendor};
use crate::entry::Field;
use crate::price::{Basis, Price, Usage};
use crate::provider::http::{Auth, Http, Placement, Reading, Template};
use crate::provider::jq::Program;
use crate::settings::Pace;
use crate::task::Task;

/// Why a catalog file was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CatalogError(pub(super) String);

/// When expressions are compiled. The built-in files are checked by a test instead of at every start.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Jq {
    Now,
    OnFirstUse,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VendorFile {
    id: String,
    name: String,
    docs_url: Option<String>,
    base_url: Url,
    auth: Option<AuthFile>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    concurrency: Option<NonZeroU16>,
    #[serde(default)]
    rate_per_second: Pace,
    rate_per_second_with_contact: Option<Pace>,
    /// It is a server that the operator runs.
    #[serde(default)]
    self_hosted: bool,
    excluded: Option<String>,
    narrow: Option<String>,
    credit: Option<String>,
    #[serde(default)]
    errors: Errors,
    endpoints: Vec<EndpointFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AuthFile {
    header: Option<String>,
    #[serde(default)]
    prefix: String,
    secret_header: Option<String>,
    query: Option<String>,
    #[serde(default)]
    basic: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EndpointFile {
    id: String,
    task: Task,
    /// Such as `GET /v1/find`.
    route: String,
    base_url: Option<Url>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    rate_per_second: Option<Pace>,
    timeout_seconds: Option<u16>,
    price: Price,
    requests: Vec<RequestFile>,
    /// Makes JSON of the reply's text.
    decode: Option<Expression>,
    miss: Option<Expression>,
    ok_when: Option<Expression>,
    /// For a list task: each row of the reply, which `output` then maps.
    rows: Option<Expression>,
    /// For a list task: how many rows `.limit` asks for. Absent if the vendor cannot be told.
    limit: Option<NonZeroU16>,
    output: BTreeMap<String, Expression>,
    reported: Option<Expression>,
    free_when: Option<Expression>,
    #[serde(default)]
    miss_status_billed: bool,
    samples: Option<SampleFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RequestFile {
    input: Vec<Field>,
    path: Option<Expression>,
    query: Option<Expression>,
    body: Option<Expression>,
    price: Option<Price>,
    /// Parts of the input that the vendor cannot be sent.
    #[serde(default)]
    ignores: Vec<Field>,
}

pub(super) fn parse(text: &str, jq: Jq) -> Result<Vendor, CatalogError> {
    let file: VendorFile = toml::from_str(text).map_err(|error| CatalogError(error.to_string()))?;
    if file.id.is_empty() || !file.id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
        return Err(CatalogError("id: use lower-case letters, digits and hyphens".into()));
    }
    let (needs, auth) = auth(file.auth.as_ref()).map_err(|cause| CatalogError(format!("auth: {cause}")))?;
    let mut endpoints = Vec::new();
    for endpoint in &file.endpoints {
        let built = endpoint.build(&file, &auth, jq);
        endpoints.extend(built.map_err(|cause| CatalogError(format!("endpoint {}: {cause}", endpoint.id)))?);
    }
    let concurrency = file.concurrency.map_or(DEFAULT_CONCURRENCY, NonZeroU16::get);
    let needs = if file.self_hosted && needs == Needs::Nothing { Needs::Server } else { needs };
    Ok(Vendor {
        docs_url: file.docs_url,
        needs,
        concurrency,
        credit: file.credit,
        ..Vendor::new(&file.id, &file.name, endpoints)
    })
}

fn auth(file: Option<&AuthFile>) -> Result<(Needs, Auth), String> {
    let Some(file) = file else { return Ok((Needs::Nothing, Auth::Placed(Vec::new()))) };
    let header =
        |name: &str, prefix: &str| header_name(name).map(|name| Placement::Header { name, prefix: prefix.into() });
    let key = match (&file.header, &file.query, file.basic) {
        (Some(name), None, false) => header(name, &file.prefix)?,
        (None, Some(name), false) => Placement::Query(name.clone()),
        (None, None, true) => return Ok((Needs::KeyAndSecret, Auth::Basic)),
        _ => return Err("give one of header, query and basic".into()),
    };
    Ok(match &file.secret_header {
        Some(name) => (Needs::KeyAndSecret, Auth::Placed(vec![key, header(name, "")?])),
        None => (Needs::Key, Auth::Placed(vec![key])),
    })
}

fn header_name(name: &str) -> Result<HeaderName, String> {
    name.parse().map_err(|_| format!("`{name}` cannot name a header"))
}

impl EndpointFile {
    /// One endpoint for each input shape.
    fn build(&self, vendor: &VendorFile, auth: &Auth, jq: Jq) -> Result<Vec<Endpoint>, String> {
        let (method, path) = match self.route.split_once(' ') {
            Some(("GET", path)) if path.starts_with('/') => (reqwest::Method::GET, path),
            Some(("POST", path)) if path.starts_with('/') => (reqwest::Method::POST, path),
            _ => return Err("route: write it as `GET /path` or `POST /path`".into()),
        };
        let headers = vendor.headers.iter().chain(&self.headers).map(|(name, value)| {
            Ok((header_name(name)?, HeaderValue::try_from(value).map_err(|error| format!("headers.{name}: {error}"))?))
        });
        let headers = headers.collect::<Result<Vec<_>, String>>()?;
        let reading = Arc::new(self.reading(&vendor.errors, jq)?);
        let samples = self.samples.as_ref().map(|samples| samples.build(jq)).transpose()?.map(Arc::new);

        let requested = self.limit.map_or(1, |limit| u32::from(limit.get()).min(self.task.most_rows()));

        let build = |request: &RequestFile| {
            self.task.shape(&request.input).map_err(|error| format!("input: {error}"))?;
            let parts =
                Parts { path: request.path.as_ref(), query: request.query.as_ref(), body: request.body.as_ref() };
            let template = Template {
                method: method.clone(),
                base_url: self.base_url.as_ref().unwrap_or(&vendor.base_url).clone(),
                path: path.to_owned(),
                headers: HeaderMap::from_iter(headers.iter().cloned()),
                auth: auth.clone(),
                program: parts.program(jq)?,
                limit: requested,
            };
            let price = request.price.as_ref().unwrap_or(&self.price).clone();
            let is_unbounded = self.task.is_list()
                && self.task.most_rows() > 1
                && self.limit.is_none()
                && price.basis == Basis::PerResult;
            let excluded = match request.ignores[..] {
                [_, ..] => Some("it would ignore part of the query"),
                [] => is_unbounded.then_some("it bills each result, and cannot be limited to ten"),
            };
            Ok(Endpoint {
                id: self.id.clone(),
                task: self.task,
                input: request.input.clone(),
                price,
                requested: Usage { results: requested, ..Usage::default() },
                excluded: vendor.excluded.clone().or(excluded.map(String::from)),
                narrow: vendor.narrow.clone(),
                pace_with_contact: vendor.rate_per_second_with_contact,
                pace: self.rate_per_second.unwrap_or(vendor.rate_per_second),
                timeout: self.timeout_seconds.map(|seconds| Duration::from_secs(seconds.into())),
                revision: format!(
                    "{} {headers:?} {} {:?} {} {}",
                    self.route,
                    template.program.source(),
                    reading.decode.as_ref().map(Program::source),
                    reading.program.source(),
                    self.miss_status_billed
                ),
                samples: samples.clone(),
                is_offline: false,
                provider: Arc::new(Http { template, reading: reading.clone() }),
            })
        };
        self.requests.iter().map(build).collect()
    }

    fn reading(&self, errors: &Errors, jq: Jq) -> Result<Reading, String> {
        let fields = self.task.row_fields().unwrap_or(self.task.outputs());
        if self.rows.is_some() != self.task.is_list() {
            return Err("rows: give this for a task that answers with a list, and for no other".into());
        }
        if let Some(name) = self.output.keys().find(|name| fields.iter().all(|field| field.name != *name)) {
            return Err(format!("output.{name}: {} has no such field", self.task));
        }
        let mut required = fields.iter().filter(|field| field.required);
        let lacks_all = required.clone().all(|field| !self.output.contains_key(field.name));
        if let Some(field) = required.next().filter(|_| lacks_all) {
            return Err(format!("output.{}: a hit needs this field", field.name));
        }
        let rules = Rules {
            errors,
            miss: self.miss.as_ref(),
            ok_when: self.ok_when.as_ref(),
            rows: self.rows.as_ref(),
            output: &self.output,
            reported: self.reported.as_ref(),
            free_when: self.free_when.as_ref(),
        };
        let decode = self.decode.as_ref().map(|decode| decode.checked("decode", jq)).transpose()?.map(Program::new);
        Ok(Reading { program: rules.program(jq)?, decode, bills_miss_status: self.miss_status_billed })
    }
}
