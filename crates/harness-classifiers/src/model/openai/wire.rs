//! The JSON of the Chat Completions API.

use std::collections::BTreeMap;

use harness_gate::EvidenceSpec;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::provider::{ModelError, ModelReply, ModelRequest};

/// The fields that [`encode`] sets, or whose absence [`decode`] relies on.
pub(super) const RESERVED: [&str; 8] =
    ["function_call", "functions", "messages", "model", "n", "response_format", "stream", "tools"];

/// OpenAI rejects these in a request that has no tools.
const NEED_TOOLS: [&str; 2] = ["parallel_tool_calls", "tool_choice"];

// Servers add fields of their own, so unknown ones are ignored.
#[derive(Deserialize)]
struct Completion {
    choices: [Choice; 1],
}

#[derive(Deserialize)]
struct Choice {
    finish_reason: String,
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
struct ToolCall {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    /// JSON, inside a string.
    arguments: String,
}

pub(super) fn encode(
    model: &str,
    parameters: &BTreeMap<String, Value>,
    request: ModelRequest<'_>,
) -> String {
    let messages = json!([
        { "role": "system", "content": request.instructions() },
        { "role": "user", "content": request.input() },
    ]);
    let (key, form) = match request.schema() {
        Some(schema) => {
            let named = json!({ "name": "verdict", "strict": true, "schema": schema });
            ("response_format", json!({ "type": "json_schema", "json_schema": named }))
        }
        None => ("tools", request.tools().iter().map(tool).collect()),
    };
    let own = [("model", model.into()), ("messages", messages), (key, form)];
    let parameters = parameters
        .iter()
        .map(|(name, value)| (name.as_str(), value.clone()))
        .filter(|(name, _)| request.schema().is_none() || !NEED_TOOLS.contains(name));
    Value::from_iter(parameters.chain(own)).to_string()
}

pub(super) fn decode(body: &[u8]) -> Result<ModelReply, ModelError> {
    let Completion { choices: [Choice { finish_reason, message }] } = serde_json::from_slice(body)
        .map_err(|_| ModelError::Malformed("must be a chat completion with one choice"))?;
    if message.refusal.is_some_and(|refusal| !refusal.is_empty()) {
        return Err(ModelError::Refused);
    }
    let calls = message.tool_calls.unwrap_or_default();
    match (finish_reason.as_str(), calls.is_empty()) {
        ("stop", true) => Ok(ModelReply::Text(message.content.unwrap_or_default())),
        ("stop" | "tool_calls", false) => {
            calls.into_iter().map(call).collect::<Result<_, _>>().map(ModelReply::ToolCalls)
        }
        ("length", _) => Err(ModelError::CutOff),
        ("content_filter", _) => Err(ModelError::Refused),
        _ => Err(ModelError::Malformed("must have a finish reason that says it is complete")),
    }
}

fn tool(spec: &EvidenceSpec) -> Value {
    let (name, description, parameters) = (spec.kind(), spec.description(), spec.input_schema());
    let function = json!({ "name": name, "description": description, "parameters": parameters });
    json!({ "type": "function", "function": function })
}

fn call(ToolCall { function }: ToolCall) -> Result<(String, Value), ModelError> {
    let arguments = serde_json::from_str(&function.arguments)
        .map_err(|_| ModelError::Malformed("must give a tool's arguments as JSON"))?;
    Ok((function.name, arguments))
}
