//! The file in which an agent keeps its hooks.
//!
//! Invariant: all in it but our own hooks stays byte for byte.

use std::path::PathBuf;
use std::{fs, io};

use harness_engine::is_our_hook;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::replace::MARK;
use crate::error::{Context, Error, Result};
use crate::hook::Agent;

const MAX_BYTES: u64 = 8 << 20;

pub(super) struct HookFile {
    pub(super) path: PathBuf,
    /// Empty if there is no file.
    pub(super) text: String,
    pub(super) json: Value,
}

impl HookFile {
    pub(super) fn read(agent: Agent) -> Result<Self> {
        let path = agent.hook_file()?;
        let left = format!("{} was left alone, since", path.display());
        if fs::metadata(&path).is_ok_and(|it| it.len() > MAX_BYTES) {
            return Err(Error::new(format_args!("{left} it is over the limit of 8 MiB")));
        }
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
                String::new()
            }
            read => read.context(format_args!("{left} it cannot be read"))?,
        };
        let json: Value =
            serde_json::from_str(body(&text)).context(format_args!("{left} it is not JSON"))?;
        let events = json
            .get("hooks")
            .map(|it| it.as_object().is_some_and(|it| it.values().all(Value::is_array)));
        if !json.is_object() || events == Some(false) {
            return Err(Error::new(format_args!(
                "{left} it is not an object whose `hooks` has a list for each event"
            )));
        }
        Ok(Self { path, text, json })
    }

    /// Each of our hooks, with its event and the group that it is in.
    pub(super) fn our_hooks(&self) -> Vec<(&str, &Value, &Value)> {
        let items = |list: &'_ Value| list.as_array().map_or(0, Vec::len);
        let mut ours = Vec::new();
        for (event, groups) in
            self.json.get("hooks").and_then(Value::as_object).into_iter().flatten()
        {
            for group in (0..items(groups)).map(|at| &groups[at]) {
                let hooks = group["hooks"].as_array().into_iter().flatten();
                ours.extend(hooks.filter(|it| is_our_hook(it)).map(|hook| (&**event, group, hook)));
            }
        }
        ours
    }

    /// The command of a hook of ours, if that is not the one in `wanted`.
    pub(super) fn other_command(&self, wanted: &serde_json::Map<String, Value>) -> Option<&str> {
        let wanted = wanted.values().next()?.pointer("/0/hooks/0/command")?;
        self.our_hooks()
            .iter()
            .map(|(.., hook)| &hook["command"])
            .find(|it| *it != wanted)?
            .as_str()
    }

    /// The text with these groups, by event, in place of any hooks of ours.
    pub(super) fn with(&self, wanted: &serde_json::Map<String, Value>) -> Result<String> {
        let ours = self.our_hooks();
        let is_there = |(event, groups): (&String, &Value)| {
            ours.iter().any(|it| it.0 == event && *it.1 == groups[0])
        };
        if ours.len() == wanted.len() && wanted.iter().all(is_there) {
            return Ok(self.text.clone());
        }
        let root = CstRootNode::parse(body(&self.text), &ParseOptions::default())
            .context(self.path.display())?;
        let events = root.object_value_or_set().object_value_or_set("hooks");
        for event in events.properties() {
            let Some(groups) = event.array_value() else { continue };
            let had_any = !groups.elements().is_empty();
            groups.elements().iter().filter_map(CstNode::as_object).for_each(remove_ours);
            if had_any
                && groups.elements().is_empty()
                && event.decoded_name().is_none_or(|it| !wanted.contains_key(&it))
            {
                event.remove();
            }
        }
        for (event, groups) in wanted {
            events.array_value_or_set(event).append(input(&groups[0]));
        }
        if events.properties().is_empty() {
            root.object_value_or_set().get("hooks").into_iter().for_each(|hooks| hooks.remove());
        }
        let text = format!("{}{root}", if self.text.starts_with(MARK) { MARK } else { "" });
        // With a key twice, we and the agent would each go by another.
        let edited = Self {
            path: self.path.clone(),
            json: serde_json::from_str(body(&text)).unwrap_or_default(),
            text,
        };
        if edited.our_hooks().len() != wanted.len() {
            return Err(Error::new(format_args!(
                "{} was left alone, since it has a key twice",
                self.path.display()
            )));
        }
        Ok(edited.text)
    }
}

fn body(text: &str) -> &str {
    Some(text.trim_start_matches(MARK)).filter(|body| !body.trim().is_empty()).unwrap_or("{}\n")
}

fn remove_ours(group: CstObject) {
    let Some(hooks) = group.array_value("hooks") else { return };
    let is_ours = |hook: &CstNode| hook.to_serde_value().is_some_and(|it| is_our_hook(&it));
    match hooks.elements().into_iter().partition::<Vec<_>, _>(is_ours) {
        (ours, others) if others.is_empty() && !ours.is_empty() => group.remove(),
        (ours, _) => ours.into_iter().for_each(CstNode::remove),
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
