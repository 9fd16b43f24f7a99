//! The built program, as a person or an agent's host runs it. The gateway has a target of its own.

#![cfg(test)]

mod arguments;
mod batch;
#[cfg(unix)]
mod cases;
mod check;
mod config;
#[path = "../home/secrets.rs"]
mod dummies;
mod gates;
#[path = "../home/mod.rs"]
mod home;
mod hook;
mod limits;
mod model;
#[cfg(unix)]
mod paths;
mod released;
mod replay;
mod run;
mod secrets;
mod setup;
#[cfg(unix)]
mod spellings;
#[cfg(target_os = "linux")]
mod store;
mod suggest;
mod team;
mod terminal;
mod tools;
