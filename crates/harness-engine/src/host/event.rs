//! What Claude Code and Codex write to a hook's standard input.

use std::fmt;
use std::path::{Path, PathBuf};

use harness_gate::Arguments;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

use crate::error::{Context, Error, Result};
use crate::json;

const STAGE: &str = "hook_event_name";

#[derive(Default)]
pub(crate) struct Input {
    arguments: Arguments,
    /// If so they are not whole, and the call can only be refused or recorded.
    pub(crate) past_limit: Option<String>,
}

/// The point at which an agent calls a hook. It serializes as the agents name it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub enum HookStage {
    /// Its session begins.
    SessionStart,
    /// It is about to decide a call by its own settings.
    PreToolUse,
    /// It is about to ask its user.
    PermissionRequest,
    /// The tool has run.
    PostToolUse,
    /// The tool has run, and failed.
    PostToolUseFailure,
    /// One that is not about a permission.
    #[serde(other)]
    Other,
}

impl HookStage {
    pub(crate) fn is_about_a_call(self) -> bool {
        !matches!(self, Self::SessionStart | Self::Other)
    }
}

/// One event that an agent has sent to a hook. `Debug` does not show the tool's input.
#[derive(Deserialize)]
pub struct HookEvent {
    #[serde(rename = "hook_event_name")]
    pub(crate) stage: HookStage,
    pub(crate) session_id: String,
    /// Absolute.
    pub(crate) cwd: String,
    pub(crate) transcript_path: Option<PathBuf>,
    pub(crate) permission_mode: Option<String>,
    pub(crate) agent_type: Option<String>,
    /// Not empty, if the event is about a tool.
    #[serde(default)]
    pub(crate) tool_name: String,
    #[serde(default, deserialize_with = "within_limits")]
    pub(crate) tool_input: Input,
    pub(crate) tool_use_id: Option<String>,
}

impl HookStage {
    /// The stage, even of input that is broken or cut off further on. Its denial depends on it.
    pub fn of(json: &[u8]) -> Option<Self> {
        serde_json::from_value(texts_of(json, &[STAGE]).remove(STAGE)?).ok()
    }
}

impl HookEvent {
    /// The most that an event may have.
    pub const MAX_BYTES: usize = 32 << 20;

    /// Reads an event.
    ///
    /// # Errors
    /// If it is not a JSON object, or lacks what its stage needs. One that is too large is an error too, unless
    /// its start says enough for the call's refusal to be recorded.
    pub fn parse(json: &[u8]) -> Result<Self> {
        const INPUT: &str = "the hook's input";
        let check = |holds: bool, fault: &str| {
            holds.then_some(()).ok_or_else(|| Error::new(format_args!("{INPUT}: it {fault}")))
        };
        check(json.trim_ascii_start().starts_with(b"{"), "must be a JSON object")?;
        let event = if json.len() <= Self::MAX_BYTES {
            serde_json::from_slice(&json::well_formed(json)).context(INPUT)?
        } else {
            let limit = format!("{INPUT}: it is over the limit of 32 MiB");
            Self::to_refuse(json, &limit).ok_or_else(|| Error::new(limit))?
        };
        check(Path::new(&event.cwd).is_absolute(), "must have an absolute path as `cwd`")?;
        if event.stage.is_about_a_call() {
            check(!event.tool_name.is_empty(), "must have `tool_name`")?;
            check(
                event.tool_input().json() != "null" || event.tool_input.past_limit.is_some(),
                "must have `tool_input`",
            )?;
        }
        Ok(event)
    }

    /// The point at which it was sent.
    pub fn stage(&self) -> HookStage {
        self.stage
    }

    /// The tool's name, or empty.
    pub fn tool_name(&self) -> &str {
        &self.tool_name
    }

    /// The tool's arguments. They are null if there are none. Past [a limit](crate::parse_arguments), only short ones are left.
    pub fn tool_input(&self) -> &Arguments {
        &self.tool_input.arguments
    }

    /// The agent's permission mode, such as `plan`, or empty.
    pub fn permission_mode(&self) -> &str {
        self.permission_mode.as_deref().unwrap_or("")
    }

    fn to_refuse(start: &[u8], limit: &str) -> Option<Self> {
        let texts = texts_of(start, &[STAGE, "session_id", "cwd", "tool_name"]);
        let mut event: Self = serde_json::from_value(texts.into()).ok()?;
        event.tool_input.past_limit = Some(limit.to_owned());
        let asks = matches!(event.stage, HookStage::PreToolUse | HookStage::PermissionRequest);
        Some(event).filter(|event| asks && !event.tool_name.is_empty())
    }
}

impl fmt::Debug for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stage, tool_name, .. } = self;
        f.debug_struct("HookEvent")
            .field("stage", stage)
            .field("tool", tool_name)
            .finish_non_exhaustive()
    }
}

fn within_limits<'de, D: Deserializer<'de>>(input: D) -> Result<Input, D::Error> {
    let json = <&RawValue>::deserialize(input)?.get();
    Ok(match json::parse_arguments(json) {
        Ok(arguments) => Input { arguments, past_limit: None },
        Err(error) => Input {
            arguments: json::short_fields(json).unwrap_or_default(),
            past_limit: Some(format!("`tool_input`: {error}")),
        },
    })
}

/// Those of these fields that come before any fault.
fn texts_of(json: &[u8], keys: &[&str]) -> Map<String, Value> {
    let mut found = Map::new();
    _ = serde_json::Deserializer::from_slice(json).deserialize_map(TextFinder(keys, &mut found));
    found
}

/// Looks at the outermost keys only, since the model writes what is inside `tool_input`.
struct TextFinder<'a>(&'a [&'a str], &'a mut Map<String, Value>);

impl<'de> Visitor<'de> for TextFinder<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self(keys, found) = self;
        while found.len() < keys.len()
            && let Some(key) = map.next_key::<String>()?
        {
            if keys.contains(&&*key) {
                found.insert(key, map.next_value::<String>()?.into());
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
