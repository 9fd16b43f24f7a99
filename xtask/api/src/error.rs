//! How the check fails: with a message for the person who ran it.

pub(crate) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
