//! Finds the user's messages and the tool calls in a transcript.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::error::{Context, Error, Result};
use crate::text;

#[derive(Default)]
pub(crate) struct Transcript {
    pub(crate) steps: Vec<Step>,
    /// The first folder that it mentions.
    pub(crate) root: Option<String>,
    /// The ids of the calls that a person refused.
    pub(crate) refused: HashSet<String>,
    has_messages: bool,
}

/// How Claude Code and Codex tell the model.
const REFUSALS: [&str; 3] = ["user doesn't want to", "User rejected", "rejected by user"];

pub(crate) enum Step {
    User(String),
    Call {
        id: String,
        tool: String,
        arguments: Value,
        folder: Option<String>,
    },
    /// Where a line or a call could not be read, and why.
    Unreadable(String),
}

impl Transcript {
    /// Reads one JSON document, or JSON Lines.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut transcript = Self::default();
        let lines = || (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let is_object = |line| serde_json::from_str::<Value>(line).is_ok_and(|it| it.is_object());
        // An array can have an object on each line too, but it opens with a bracket.
        let has_lines = || {
            !text.trim_start().starts_with('[') && lines().take(2).any(|(_, line)| is_object(line))
        };
        match serde_json::from_str(text) {
            Ok(document) => transcript.add(&document, None),
            Err(_) if has_lines() => {
                for (number, line) in lines() {
                    let place = format!("line {number}");
                    match serde_json::from_str(line) {
                        Ok(entry) => transcript.add(&entry, Some(&place)),
                        Err(error) => transcript.unreadable(&place, &text::within_line(&error)),
                    }
                }
            }
            Err(error) => return Err(error).context("it is neither JSON nor JSON Lines"),
        }
        if !transcript.has_messages {
            return Err(Error::new(
                "it has no messages: expected OpenAI's, or Claude Code's JSONL",
            ));
        }
        Ok(transcript)
    }

    fn add(&mut self, value: &Value, line: Option<&str>) {
        let Some(entries) = value.get("messages").unwrap_or(value).as_array() else {
            return self.add_entry(value, line.unwrap_or("message 1"));
        };
        for (number, entry) in (1..).zip(entries) {
            self.add_entry(entry, line.unwrap_or(&format!("message {number}")));
        }
    }

    /// Claude Code wraps each message in an entry, and has entries with none.
    fn add_entry(&mut self, entry: &Value, place: &str) {
        let folder = entry["cwd"].as_str();
        self.root = self.root.take().or(folder.map(str::to_owned));
        let message = entry.get("message").filter(|it| it.is_object()).unwrap_or(entry);
        let Some(role) = message["role"].as_str() else { return };
        self.has_messages = true;

        let blocks = |kind| items(&message["content"]).filter(move |block| block["type"] == kind);
        if role == "user" {
            let texts = blocks("text").map(|block| &block["text"]).chain([&message["content"]]);
            let words: Vec<_> = texts.filter_map(Value::as_str).collect();
            let is_generated = ["isMeta", "isSidechain", "isCompactSummary"].map(|it| &entry[it]);
            if !words.is_empty() && !is_generated.contains(&&Value::Bool(true)) {
                self.steps.push(Step::User(words.join("\n")));
            }
        }
        let results = blocks("tool_result").map(|result| (&result["tool_use_id"], result));
        for (id, result) in results.chain([(&message["tool_call_id"], message)]) {
            let text = result.pointer("/content/0/text").unwrap_or(&result["content"]).as_str();
            if text.is_some_and(|text| REFUSALS.iter().any(|refusal| text.contains(refusal))) {
                self.refused.extend(id.as_str().map(str::to_owned));
            }
        }
        let calls = items(&message["tool_calls"]);
        let legacy = message.get("function_call").filter(|call| !call.is_null());
        for call in blocks("tool_use").chain(calls).chain(legacy) {
            let id = call["id"].as_str().unwrap_or_default().to_owned();
            match name_and_arguments(call.get("custom").or(call.get("function")).unwrap_or(call)) {
                Ok((tool, arguments)) => {
                    self.steps.push(Step::Call {
                        id,
                        tool,
                        arguments,
                        folder: folder.map(str::to_owned),
                    });
                }
                Err(problem) => self.unreadable(place, problem),
            }
        }
    }

    fn unreadable(&mut self, place: &str, problem: &str) {
        self.steps.push(Step::Unreadable(format!("{place}: {problem}")));
    }
}

fn name_and_arguments(call: &Value) -> Result<(String, Value), &'static str> {
    let name = call["name"].as_str().ok_or("a tool call has no name")?;
    let arguments = match (&call["arguments"], &call["input"]) {
        (Value::String(json), _) if json.trim().is_empty() => json!({}),
        (Value::String(json), _) => {
            serde_json::from_str(json).map_err(|_| "a tool call's arguments are not JSON")?
        }
        (Value::Null, Value::String(free_text)) => json!({ "input": free_text }),
        (Value::Null, arguments) | (arguments, _) => arguments.clone(),
    };
    Ok((name.to_owned(), arguments))
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
