//! Arena as its users meet it: the binary, over HTTP and on the command line, against vendors on loopback.

mod access;
mod advice;
mod agents;
mod api;
mod billing;
mod browser;
mod cli;
mod crash;
mod docs;
mod enrich;
mod faults;
mod keyless;
mod leaderboards;
mod models;
mod models_browser;
mod operations;
mod setup;
mod sign_in;
mod store;
mod support;
mod teams;
mod vendors;
mod web;
mod web_browser;
mod web_direct;
