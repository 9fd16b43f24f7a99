//! Lets a person give only the start of an id.

use crate::error::{Error, Result};

/// Too short a start could come to mean something new between the listing and the command.
const MIN_ID_PREFIX: usize = 4;

/// The one item whose id starts like this.
pub(super) fn only_match<T>(
    items: Vec<T>,
    id: impl Fn(&T) -> String,
    prefix: &str,
    noun: &str,
) -> Result<T> {
    if prefix.len() < MIN_ID_PREFIX {
        return Err(Error::new(format_args!("give at least {MIN_ID_PREFIX} characters of the id")));
    }
    let mut matching = items.into_iter().filter(|item| id(item).starts_with(prefix));
    match (matching.next(), matching.next()) {
        (Some(item), None) => Ok(item),
        (None, _) => Err(Error::new(format_args!("there is no {noun} `{prefix}`"))),
        _ => Err(Error::new(format_args!("more than one {noun} starts with `{prefix}`"))),
    }
}
