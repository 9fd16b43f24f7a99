//! The name by which rules, the record and the configuration know a server.

use std::{ffi::OsString, str::FromStr};

use harness_gate::Digest;

const MAX_BYTES: usize = 64;

/// It cannot run into the `__` that follows it, so no server can give a tool another server's name.
#[derive(Clone, Debug)]
pub(super) struct ServerName(String);

#[derive(Debug, thiserror::Error)]
#[error(
    "a server's name has 1 to {MAX_BYTES} ASCII letters, digits, `-` and `_`, with no `__` and no \
     `_` at its end"
)]
pub(super) struct BadServerName;

impl ServerName {
    /// Many servers start with `npx`, so only the whole command tells them apart.
    pub(super) fn of_command(command: &[OsString]) -> Self {
        let digest = Digest::of_fields(command.iter().map(|word| word.as_encoded_bytes()));
        Self(format!("server-{digest:.16}"))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ServerName {
    type Err = BadServerName;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        let is_delimited = !name.contains("__") && !name.ends_with('_');
        let is_valid = (1..=MAX_BYTES).contains(&name.len()) && is_plain && is_delimited;
        is_valid.then(|| Self(name.to_owned())).ok_or(BadServerName)
    }
}
