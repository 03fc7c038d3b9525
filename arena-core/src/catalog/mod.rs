//! Who can answer which task, and at what list price.
//!
//! Most vendors are one TOML file with jq mappings. Anything that is not one HTTP call is an
//! [`Endpoint`] around a [`Provider`].

mod builtins;
mod expressions;
mod file;
mod made_up;
mod made_up_web;
mod sample;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use file::CatalogError;
use include_dir::{Dir, include_dir};
pub use made_up::made_up;
pub use sample::{Sample, Samples};

use crate::chat::{Host, PriceList};
use crate::entry::Field;
use crate::judge::{self, Judge, Judging};
use crate::price::{Price, Usage};
use crate::provider::Provider;
use crate::settings::Pace;
use crate::task::Task;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/catalog");

const DEFAULT_CONCURRENCY: u16 = 4;
/// A stream holds its place for as long as the model writes.
const HOST_CONCURRENCY: u16 = 64;

/// A set of vendors. The default is empty.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    vendors: BTreeMap<String, Vendor>,
    /// What models cost.
    pub model_prices: PriceList,
}

/// What a vendor needs before it can be called.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Needs {
    /// Nothing.
    #[default]
    Nothing,
    /// `api_key`.
    Key,
    /// `api_key` and `api_secret`.
    KeyAndSecret,
    /// A table in the settings, which says that the operator runs such a server.
    Server,
}

/// Someone who answers.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Vendor {
    /// The name used in settings, the API and the CLI.
    pub id: String,
    /// The name shown to people.
    pub name: String,
    /// Where its API is documented.
    pub docs_url: Option<String>,
    /// The secrets it takes.
    pub needs: Needs,
    /// Calls at once, unless the settings say otherwise.
    pub concurrency: u16,
    /// Its routes. Of several for one task and input, a run uses the first that is not excluded.
    pub endpoints: Vec<Endpoint>,
    /// What its terms ask to have shown beside its answers.
    pub credit: Option<String>,
    /// How its models are reached, if it serves any.
    pub host: Option<Arc<Host>>,
}

/// The route that serves one task for one input shape.
#[derive(Clone)]
#[non_exhaustive]
pub struct Endpoint {
    /// Its id in quotes and results.
    pub id: String,
    /// What it answers.
    pub task: Task,
    /// The required fields of the shape it takes.
    pub input: Vec<Field>,
    /// Its list price.
    pub price: Price,
    /// The time between calls, unless the settings say otherwise.
    pub pace: Pace,
    /// The same, where the source allows more to an operator who gives a contact.
    pub pace_with_contact: Option<Pace>,
    /// The rows or tokens that it asks for in a call.
    pub requested: Usage,
    /// Why it cannot join a run.
    pub excluded: Option<String>,
    /// The small part of the task that it answers, if it is a narrow source.
    pub narrow: Option<String>,
    /// Its deadline, where it needs longer than others.
    pub timeout: Option<Duration>,
    /// Change this when its requests or answers change meaning, so that older quotes do not start.
    pub revision: String,
    /// Made-up replies in the vendor's wire format.
    pub samples: Option<Arc<Samples>>,
    /// It answers without the network, so a demonstration can use it as it is.
    pub is_offline: bool,
    /// What makes the call.
    pub provider: Arc<dyn Provider>,
}

impl Catalog {
    /// The vendors that ship with Arena.
    pub fn builtin() -> Self {
        let mut catalog = Self { model_prices: PriceList::builtin(), ..Self::default() };
        for file in FILES.files() {
            let vendor = file::parse(file.contents_utf8().unwrap_or_default(), file::Jq::OnFirstUse);
            catalog.add(vendor.unwrap_or_else(|error| panic!("{}: {error}", file.path().display())));
        }
        builtins::vendors().into_iter().for_each(|vendor| catalog.add(vendor));
        Host::builtin().into_iter().for_each(|(id, host)| catalog.add(Vendor::hosting(&id, host)));
        catalog
    }

    /// Adds a vendor, in place of any with the same id.
    pub fn add(&mut self, vendor: Vendor) {
        self.vendors.insert(vendor.id.clone(), vendor);
    }

    /// Every vendor, by id.
    pub fn vendors(&self) -> impl Iterator<Item = &Vendor> {
        self.vendors.values()
    }

    /// One vendor.
    pub fn vendor(&self, id: &str) -> Option<&Vendor> {
        self.vendors.get(id)
    }
}

impl FromIterator<Vendor> for Catalog {
    fn from_iter<I: IntoIterator<Item = Vendor>>(vendors: I) -> Self {
        Self { vendors: vendors.into_iter().map(|vendor| (vendor.id.clone(), vendor)).collect(), ..Self::default() }
    }
}

impl Needs {
    /// Whether a key is part of it.
    pub fn is_key(self) -> bool {
        matches!(self, Self::Key | Self::KeyAndSecret)
    }
}

impl Vendor {
    /// A vendor that needs no key.
    pub fn new(id: &str, name: &str, endpoints: impl IntoIterator<Item = Endpoint>) -> Self {
        let (id, name, endpoints) = (id.to_owned(), name.to_owned(), endpoints.into_iter().collect());
        let (docs_url, needs, credit, host) = Default::default();
        Self { id, name, docs_url, needs, concurrency: DEFAULT_CONCURRENCY, endpoints, credit, host }
    }

    /// A judge that needs no key, with the price of a decision and that of a list of facts.
    pub fn judging(id: &str, name: &str, judge: impl Judge, deciding: Price, listing: Price) -> Self {
        let judge = Arc::new(judge);
        let endpoint = |task: Task, price| Endpoint {
            requested: judge::quoted_usage(task),
            ..Endpoint::new(&format!("{id}.{task}"), task, task.shapes()[0].required, price, Judging(judge.clone()))
        };
        Self::new(id, name, [endpoint(Task::Grade, deciding), endpoint(Task::ListFacts, listing)])
    }

    /// A server of models. Its endpoints are made for each model as that is asked for.
    pub(crate) fn hosting(id: &str, host: Host) -> Self {
        Self {
            docs_url: host.docs_url.clone(),
            needs: if host.is_local { Needs::Server } else { Needs::Key },
            concurrency: HOST_CONCURRENCY,
            host: Some(Arc::new(host.clone())),
            ..Self::new(id, &host.name, [])
        }
    }

    /// Reads a catalog file and compiles every expression in it.
    pub fn from_toml(text: &str) -> Result<Self, CatalogError> {
        file::parse(text, file::Jq::Now)
    }

    /// Whether it has an endpoint for a task.
    pub fn serves(&self, task: Task) -> bool {
        self.endpoints.iter().any(|endpoint| endpoint.task == task)
    }

    /// The endpoint that joins a run with these input fields.
    pub fn endpoint(&self, task: Task, fields: &[Field]) -> Option<&Endpoint> {
        let input = task.shape(fields).ok()?.required;
        let takes = |endpoint: &&Endpoint| {
            endpoint.task == task && task.shape(&endpoint.input).is_ok_and(|shape| shape.required == input)
        };
        self.endpoints.iter().filter(takes).min_by_key(|endpoint| endpoint.excluded.is_some())
    }
}

impl Endpoint {
    /// An unpaced endpoint.
    pub fn new(id: &str, task: Task, input: &[Field], price: Price, provider: impl Provider) -> Self {
        let (id, input, provider) = (id.to_owned(), input.to_vec(), Arc::new(provider));
        Self {
            id,
            task,
            input,
            price,
            pace: Pace::default(),
            pace_with_contact: None,
            requested: Usage { results: 1, ..Usage::default() },
            excluded: None,
            narrow: None,
            timeout: None,
            revision: String::new(),
            samples: None,
            is_offline: false,
            provider,
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("id", &self.id).field("input", &self.input).finish_non_exhaustive()
    }
}
