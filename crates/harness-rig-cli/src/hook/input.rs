//! What Claude Code and Codex write to a hook's standard input.
//!
//! It uses nothing else of this crate, so that a fuzz target can include it by its path.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

pub(crate) const MAX_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
pub(crate) enum Event {
    SessionStart,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    /// One that is not about a permission.
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Input {
    #[serde(rename = "hook_event_name")]
    pub(crate) event: Event,
    pub(crate) session_id: String,
    /// Absolute.
    pub(crate) cwd: String,
    pub(crate) permission_mode: Option<String>,
    pub(crate) agent_type: Option<String>,
    /// Not empty, if the event is about a tool.
    #[serde(default)]
    pub(crate) tool_name: String,
    #[serde(default)]
    pub(crate) tool_input: Value,
    pub(crate) tool_use_id: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum InputError {
    #[error("it is over the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("it must {0}")]
    Must(&'static str),
}

impl Event {
    /// The event, even of input that is broken or cut off further on. Its denial depends on it.
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        let mut found = None;
        _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(EventFinder(&mut found));
        found
    }
}

impl Input {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, InputError> {
        let must = |holds: bool, rule| holds.then_some(()).ok_or(InputError::Must(rule));
        if bytes.len() > MAX_BYTES {
            return Err(InputError::TooLarge);
        }
        must(bytes.trim_ascii_start().starts_with(b"{"), "be a JSON object")?;
        let input: Self = serde_json::from_slice(bytes)?;
        must(Path::new(&input.cwd).is_absolute(), "have an absolute path as `cwd`")?;
        if !matches!(input.event, Event::SessionStart | Event::Other) {
            must(!input.tool_name.is_empty(), "have `tool_name`")?;
            must(!input.tool_input.is_null(), "have `tool_input`")?;
        }
        Ok(input)
    }

    pub(crate) fn is_in_mode(&self, mode: &str) -> bool {
        self.permission_mode.as_deref() == Some(mode)
    }
}

/// Looks at the outermost keys only, since the model writes what is inside `tool_input`.
struct EventFinder<'a>(&'a mut Option<Event>);

impl<'de> Visitor<'de> for EventFinder<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "hook_event_name" {
                *self.0 = Some(map.next_value()?);
                break;
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
