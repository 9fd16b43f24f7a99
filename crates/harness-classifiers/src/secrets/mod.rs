//! Finds secrets in text by their shape and their surroundings.
//!
//! A hook process lives for milliseconds, so nothing here is compiled before it is used.

mod in_json;
mod labelled;
mod mask;
mod tokens;
mod words;
mod written;

pub(crate) use mask::{has_secret, mask};
