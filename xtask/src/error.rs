//! How a task fails: with a message for the person who ran it.

pub(crate) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Fails with one line for each breach, if there is any.
pub(crate) fn no_breaches(breaches: Vec<String>) -> Result {
    if breaches.is_empty() { Ok(()) } else { Err(breaches.join("\n").into()) }
}
