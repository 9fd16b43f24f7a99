//! Finds the user's messages and the tool calls in a transcript.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json, value::RawValue};

use crate::error::{Context, Error, Result};
use crate::{json, text};

#[derive(Default)]
pub(crate) struct Transcript {
    pub(crate) steps: Vec<Step>,
    /// The first folder that it mentions.
    pub(crate) root: Option<String>,
    /// The ids of the calls that a person refused.
    pub(crate) refused: HashSet<String>,
    /// Where a line or a call could not be read, and why.
    pub(crate) unreadable: Vec<String>,
    /// Whether it is one of Codex's rollout files.
    pub(crate) is_codexs: bool,
    /// The latest folder that it has named.
    folder: Option<String>,
    has_messages: bool,
}

/// How Claude Code and Codex tell the model.
const REFUSALS: [&str; 3] = ["user doesn't want to", "User rejected", "rejected by user"];
/// The keys of an entry that are read. Others can hold whole files.
const KEYS: [&str; 12] = [
    "content",
    "cwd",
    "function_call",
    "isCompactSummary",
    "isMeta",
    "isSidechain",
    "message",
    "payload",
    "role",
    "tool_call_id",
    "tool_calls",
    "type",
];

/// That of the text of a tool's result in a message.
const MAX_DEPTH: usize = 5;

pub(crate) enum Step {
    User(String),
    /// The arguments are JSON, which is far smaller than their parsed form.
    Call {
        id: String,
        tool: String,
        arguments: String,
        folder: Option<String>,
    },
}

impl Transcript {
    /// Reads one JSON document, or JSON Lines.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut transcript = Self::default();
        let lines = || (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let is_object = |line| {
            serde_json::from_str::<&RawValue>(line).is_ok_and(|it| it.get().starts_with('{'))
        };
        // An array can have an object on each line too, but it opens with a bracket.
        let has_lines = || {
            !text.trim_start().starts_with('[') && lines().take(2).any(|(_, line)| is_object(line))
        };
        match serde_json::from_str(text) {
            Ok(document) => transcript.add(document, None),
            Err(_) if has_lines() => {
                for (number, line) in lines() {
                    let place = format!("line {number}");
                    match serde_json::from_str(line) {
                        Ok(entry) => transcript.add(entry, Some(&place)),
                        Err(error) => transcript.skip(&place, text::within_line(&error)),
                    }
                }
            }
            Err(error) => return Err(error).context("it is neither JSON nor JSON Lines"),
        }
        if !transcript.has_messages {
            return Err(Error::new(
                "it has no messages: expected OpenAI's, or a log of Claude Code's or Codex's",
            ));
        }
        Ok(transcript)
    }

    fn add(&mut self, value: &RawValue, line: Option<&str>) {
        let list = fields(value).remove("messages").unwrap_or(value);
        let entries = serde_json::from_str(list.get()).unwrap_or_else(|_| vec![value]);
        for (number, entry) in (1..).zip(entries) {
            let place = line.map_or_else(|| format!("message {number}"), str::to_owned);
            let wanted = fields(entry).into_iter().filter(|(key, _)| KEYS.contains(&&**key));
            let parsed = wanted.map(|(key, value)| Ok((key, outline(value, 0)?)));
            match parsed.collect::<Result<Value>>() {
                Ok(entry) => self.add_entry(&entry, &place),
                Err(error) => self.skip(&place, error),
            }
        }
    }

    /// Claude Code and Codex wrap each message in an entry, and have entries with none.
    fn add_entry(&mut self, entry: &Value, place: &str) {
        let payload = &entry["payload"];
        let is_context = entry["type"] == "session_meta" || entry["type"] == "turn_context";
        let folder = if is_context { &payload["cwd"] } else { &entry["cwd"] }.as_str();
        self.folder = folder.map(str::to_owned).or(self.folder.take());
        self.root = self.root.take().or(self.folder.clone());
        self.is_codexs |= is_context || entry["type"] == "response_item";
        match (entry["type"].as_str(), payload["type"].as_str()) {
            (Some("response_item"), Some("message")) => self.add_message(entry, payload, place),
            (Some("response_item"), Some(kind)) => self.add_item(kind, payload, place),
            _ => self.add_message(
                entry,
                entry.get("message").filter(|it| it.is_object()).unwrap_or(entry),
                place,
            ),
        }
    }

    fn add_message(&mut self, entry: &Value, message: &Value, place: &str) {
        let Some(role) = message["role"].as_str() else { return };
        self.has_messages = true;

        let blocks = |kind| items(&message["content"]).filter(move |block| block["type"] == kind);
        if role == "user" {
            let texts = blocks("text").chain(blocks("input_text")).map(|block| &block["text"]);
            let words: Vec<_> =
                texts.chain([&message["content"]]).filter_map(Value::as_str).collect();
            let is_generated =
                ["isMeta", "isSidechain", "isCompactSummary"].iter().any(|it| entry[it] == true);
            // Codex sends its context, and the project's instructions, as the user's.
            let is_context = self.is_codexs && words.iter().any(|it| it.starts_with(['<', '#']));
            if !words.is_empty() && !is_generated && !is_context {
                self.steps.push(Step::User(words.join("\n")));
            }
        }
        let results = blocks("tool_result").map(|result| (&result["tool_use_id"], result));
        for (id, result) in results.chain([(&message["tool_call_id"], message)]) {
            self.add_result(id, &result["content"]);
        }
        let legacy = message.get("function_call").filter(|call| !call.is_null());
        for call in blocks("tool_use").chain(items(&message["tool_calls"])).chain(legacy) {
            self.add_call(
                &call["id"],
                call.get("custom").or(call.get("function")).unwrap_or(call),
                place,
            );
        }
    }

    /// One of the Responses API's, as Codex logs them.
    fn add_item(&mut self, kind: &str, item: &Value, place: &str) {
        self.has_messages = true;
        match kind {
            "function_call" | "custom_tool_call" => self.add_call(&item["call_id"], item, place),
            "local_shell_call" => {
                let arguments = json!({ "command": item.pointer("/action/command"), "workdir": item.pointer("/action/working_directory") });
                self.add_call(
                    &item["call_id"],
                    &json!({ "name": "shell", "arguments": arguments }),
                    place,
                );
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.add_result(&item["call_id"], &item["output"])
            }
            _ => {}
        }
    }

    fn add_call(&mut self, id: &Value, call: &Value, place: &str) {
        let Some(name) = call["name"].as_str() else {
            return self.skip(place, "a tool call has no name");
        };
        let server = call["namespace"].as_str().filter(|it| it.starts_with("mcp__"));
        let tool = server
            .map_or_else(|| name.to_owned(), |it| format!("{}__{name}", it.trim_end_matches('_')));
        let arguments = match (&call["arguments"], &call["input"]) {
            (Value::String(json), _) if json.trim().is_empty() => "{}".to_owned(),
            (Value::String(json), _) => json.clone(),
            (Value::Null, Value::String(free_text)) => json!({ "input": free_text }).to_string(),
            (Value::Null, arguments) | (arguments, _) => arguments.to_string(),
        };
        let (id, folder) = (id.as_str().unwrap_or_default().to_owned(), self.folder.clone());
        self.steps.push(Step::Call { id, tool, arguments, folder });
    }

    fn add_result(&mut self, id: &Value, content: &Value) {
        let text = content.pointer("/0/text").unwrap_or(content).as_str();
        if text.is_some_and(|text| REFUSALS.iter().any(|refusal| text.contains(refusal))) {
            self.refused.extend(id.as_str().map(str::to_owned));
        }
    }

    fn skip(&mut self, place: &str, problem: impl std::fmt::Display) {
        self.unreadable.push(format!("{place}: {problem}"));
    }
}

fn fields(object: &RawValue) -> HashMap<String, &RawValue> {
    serde_json::from_str(object.get()).unwrap_or_default()
}

/// A part of an entry, with each call's input left as text under `arguments`, and without what lies deeper than is read.
fn outline(part: &RawValue, depth: usize) -> Result<Value> {
    let json = part.get();
    if depth == 0 {
        json::check_limits(json)?;
    }
    match json.as_bytes() {
        _ if depth > MAX_DEPTH => Ok(Value::Null),
        [b'[', ..] => {
            let items: Vec<_> = serde_json::from_str(json).unwrap_or_default();
            items.into_iter().map(|item| outline(item, depth + 1)).collect()
        }
        [b'{', ..] => {
            let mut fields = fields(part);
            let is_tree = |key: &String, it: &mut &RawValue| {
                matches!(&**key, "arguments" | "input") && it.get().starts_with(['{', '['])
            };
            let trees: HashMap<_, _> = fields.extract_if(is_tree).collect();
            let has_text = fields.get("arguments").is_some_and(|it| it.get() != "null");
            let input = trees.get("arguments").or(trees.get("input")).filter(|_| !has_text);
            let input = input.map(|it| Ok(("arguments".to_owned(), it.get().into())));
            let others = fields.into_iter().map(|(key, it)| Ok((key, outline(it, depth + 1)?)));
            others.chain(input).collect()
        }
        _ => serde_json::from_str(json).context("it is not JSON"),
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
