//! Arena's front ends (pages, JSON API and command line) and its SQL store.
//!
//! The rules live in [`arena_core`]. A service that links that crate can reuse [`sql`] by itself.

#![warn(missing_docs)]

mod access;
mod accounts;
mod api;
mod app;
mod billing;
pub mod cli;
mod error;
mod extract;
mod home;
mod mistake;
mod monitoring;
mod pages;
mod question;
mod routes;
mod sandbox;
mod server;
mod services;
mod sharing;
mod site;
pub mod sql;
mod streams;

pub use accounts::{Accounts, Credential};
pub use app::App;
pub use home::Home;
pub use server::{routes, serve};
