//! A router that remembers its routes, so that the OpenAPI document and the tests of access are of those that exist.

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, on};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::app::App;

pub type Describe = fn(&mut SchemaGenerator) -> Schema;

#[derive(Default)]
pub struct Routes {
    pub router: Router<App>,
    pub list: Vec<Route>,
    prefix: String,
}

#[derive(Default)]
pub struct Route {
    pub method: Method,
    pub path: String,
    /// Only a route of the API has one.
    pub summary: Option<&'static str>,
    pub is_public: bool,
    pub query: Option<Describe>,
    pub body: Option<Describe>,
    pub reply: Option<Describe>,
    /// The parts of a form that it takes.
    pub parts: &'static [&'static str],
    /// The media types that it answers in, if not always in JSON.
    pub media: &'static [&'static str],
}

macro_rules! methods {
    ($($name:ident $method:ident),*) => {$(
        pub fn $name<T: 'static>(mut self, path: &str, handler: impl Handler<T, App>) -> Self {
            let path = format!("{}{path}", self.prefix);
            self.router = self.router.route(&path, on(MethodFilter::$method, handler));
            self.list.push(Route { method: Method::$method, path, ..Route::default() });
            self
        }
    )*};
}

impl Routes {
    methods!(get GET, post POST, put PUT, delete DELETE);

    /// The paths from here on begin with this.
    pub fn under(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.list.extend(other.list);
        Self { router: self.router.merge(other.router), ..self }
    }

    /// This and the methods after it describe the route that was added last.
    pub fn gives<T: JsonSchema>(self, summary: &'static str) -> Self {
        self.sends(&[], summary).note(|route| route.reply = Some(SchemaGenerator::subschema_for::<T>))
    }

    pub fn sends(self, media: &'static [&'static str], summary: &'static str) -> Self {
        self.note(|route| (route.summary, route.media) = (Some(summary), media))
    }

    pub fn takes<T: JsonSchema>(self) -> Self {
        self.note(|route| route.body = Some(SchemaGenerator::subschema_for::<T>))
    }

    pub fn asks<T: JsonSchema>(self) -> Self {
        self.note(|route| route.query = Some(SchemaGenerator::subschema_for::<T>))
    }

    pub fn takes_form(self, parts: &'static [&'static str]) -> Self {
        self.note(|route| route.parts = parts)
    }

    pub fn public(self) -> Self {
        self.note(|route| route.is_public = true)
    }

    fn note(mut self, change: impl FnOnce(&mut Route)) -> Self {
        self.list.last_mut().map(change);
        self
    }
}
