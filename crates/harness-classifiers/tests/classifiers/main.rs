//! The deterministic classifiers, their rules and their evidence, through the public API.
//!
//! Every command here is text. None is run.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a panic fails the test")]

mod bad_input;
mod cascade;
mod commands;
mod corpus;
mod evidence;
mod extras;
mod files;
mod git;
mod launchers;
mod links;
mod path_rules;
mod repository;
mod requests;
mod roots;
mod ruled;
mod rules;
mod searches;
mod secrets;
mod settings;
mod support;
mod table;
mod values;
