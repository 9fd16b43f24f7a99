//! The name by which rules, the record and the configuration know an MCP server.

use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;

use harness_gate::Digest;

use crate::error::Error;

const MAX_BYTES: usize = 64;
const UNNAMED: &str = "server";
const DIGITS: usize = 16;

/// The user's name for an MCP server, never the one that it gives itself. Rules know its tools as
/// `mcp__NAME__TOOL`.
///
/// It cannot run into the `__` that follows it, so no server can give a tool another server's name.
#[derive(Clone, Debug)]
pub struct ServerName(String);

impl ServerName {
    /// The name of a server that the user has not named. Many start with `npx`, so only the whole
    /// command tells them apart.
    pub fn of_command(command: &[OsString]) -> Self {
        let digest = Digest::of_fields(command.iter().map(|word| word.as_encoded_bytes()));
        Self(format!("{UNNAMED}-{digest:.DIGITS$}"))
    }

    pub(crate) fn tool(&self, tool: &str) -> String {
        format!("mcp__{self}__{tool}")
    }
}

/// Whether this is a name from [`ServerName::of_command`], with `-` or `_` in it.
pub(crate) fn is_unnamed(server: &str) -> bool {
    let digest = server.strip_prefix(UNNAMED).and_then(|rest| rest.strip_prefix(['-', '_']));
    digest.is_some_and(|it| it.len() == DIGITS && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

impl FromStr for ServerName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        let is_delimited = !name.contains("__") && !name.ends_with('_');
        if (1..=MAX_BYTES).contains(&name.len()) && is_plain && is_delimited {
            return Ok(Self(name.to_owned()));
        }
        Err(Error::new(format_args!(
            "a server's name has 1 to {MAX_BYTES} ASCII letters, digits, `-` and `_`, with no `__` \
             and no `_` at its end"
        )))
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
