//! The built program, as a person or an agent's host runs it. The gateway has a target of its own.

#![cfg(test)]

mod batch;
mod check;
mod config;
mod gates;
#[path = "../home/mod.rs"]
mod home;
mod hook;
mod replay;
mod run;
mod terminal;
