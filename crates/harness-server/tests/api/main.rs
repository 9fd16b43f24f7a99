//! The server as its clients see it, on loopback.

#![allow(
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod access;
mod approvers;
mod calls;
mod format;
mod limits;
mod support;
#[path = "../../../harness-store/tests/stores/support/unpacked.rs"]
mod unpacked;
