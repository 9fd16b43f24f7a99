//! The agent's one tool, and what a call of it needs.

use std::io;

use harness_classifiers::FileRequest;
use harness_rig::ToolCall;
use rig_agent::tool::{Tool, ToolContext};
use serde::Deserialize;
use serde_json::{Value, json};

pub struct WriteFile {
    pub root: String,
}

#[derive(Deserialize)]
pub struct Args {
    path: String,
    text: String,
}

impl Tool for WriteFile {
    const NAME: &str = "write_file";
    type Args = Args;
    type Output = String;
    type Error = io::Error;

    fn description(&self) -> String {
        "Creates or replaces a file.".into()
    }

    fn parameters(&self) -> Value {
        let properties = json!({ "path": { "type": "string" }, "text": { "type": "string" } });
        json!({ "type": "object", "properties": properties, "required": ["path", "text"] })
    }

    async fn call(&self, _: &mut ToolContext, Args { path, text }: Args) -> io::Result<String> {
        std::fs::write(std::path::Path::new(&self.root).join(&path), text)?;
        Ok(format!("Wrote {path}."))
    }
}

/// Rules and classifiers judge the request alone, so it has to name all that the tool will touch.
pub fn describe(root: &str, name: &str, arguments: &str) -> serde_json::Result<ToolCall> {
    let arguments: Value = serde_json::from_str(arguments)?;
    if name != WriteFile::NAME {
        // A tool that nobody has described goes to a person, who sees its arguments.
        return Ok(ToolCall::new(name, arguments));
    }
    let Args { path, text } = Args::deserialize(&arguments)?;
    Ok(ToolCall::new(FileRequest::new(name, root).write(&path), arguments).preview(text))
}
