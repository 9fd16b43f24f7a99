#![doc = include_str!("../README.md")]

mod api;
mod connections;
mod error;
mod hub;
mod inbox;
mod origin;
mod problem;
mod rows;
mod server;
mod state;
mod text;
mod tokens;
mod view;
mod webhooks;

pub use error::Error;
pub use server::Server;
pub use tokens::{Approver, Holder, Tokens};
