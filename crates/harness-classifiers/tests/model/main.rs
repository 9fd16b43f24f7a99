//! The model classifier and the cascade, through the public API.
#![cfg(test)]

mod cascade;
mod evidence;
mod fixtures;
mod http;
mod live;
mod prompt;
mod retry;
mod revision;
mod secrecy;
mod server;
mod settings;
mod verdict;
