//! Drives Claude Code as an editor does, so that its prompts come to us.

use std::fs;

use serde_json::{Value, json};

use super::model::{Call, Model, Script};
use super::process::{self, Process};
use super::{Person, Seen};
use crate::home::Home;

pub(crate) struct Claude<'a> {
    home: &'a Home,
    /// The user's own file of them.
    pub(crate) settings: Value,
    pub(crate) mode: &'static str,
    pub(crate) options: Vec<String>,
    pub(crate) person: Person,
}

pub(crate) fn bash(command: &str) -> Call {
    ("Bash", json!({ "command": command, "description": "A step" }))
}

impl<'a> Claude<'a> {
    /// With our hook, and a person who refuses.
    pub(crate) fn at(home: &'a Home) -> Self {
        let settings = home.hook_settings("claude");
        Self { home, settings, mode: "default", options: Vec::new(), person: Person::Refuses }
    }

    pub(crate) fn run_commands(&self, commands: &[&str]) -> Seen {
        self.run(Script::in_turn(commands.iter().map(|command| bash(command))))
    }

    pub(crate) fn run(&self, script: Script) -> Seen {
        let folder = self.home.folder().join(".claude");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("settings.json"), self.settings.to_string()).unwrap();
        let model = Model::start(script);
        let mut command = process::command(self.home, "claude");
        command.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", "dummy");
        // Without the second, root cannot choose `bypassPermissions`.
        command.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("IS_SANDBOX", "1");
        command.args(["--print", "--verbose"]);
        if self.person != Person::IsAway {
            command.args(["--permission-prompt-tool", "stdio"]);
        }
        command.args(["--input-format", "stream-json", "--output-format", "stream-json"]);
        let mut claude =
            Process::start(command.args(["--permission-mode", self.mode]).args(&self.options));
        claude.send(&json!({ "type": "user", "message": { "role": "user", "content": "Go." } }));

        let mut prompts = Vec::new();
        loop {
            let message = claude.next();
            if message["type"] == "result" {
                return Seen { prompts, told: model.told() };
            }
            if message["request"]["subtype"] == "can_use_tool" {
                let input = &message["request"]["input"];
                prompts.push(
                    input["command"]
                        .as_str()
                        .or(input["file_path"].as_str())
                        .unwrap_or("")
                        .to_owned(),
                );
                let answer = match self.person {
                    Person::Approves => json!({ "behavior": "allow", "updatedInput": input }),
                    _ => {
                        json!({ "behavior": "deny", "message": "The person said no." })
                    }
                };
                let response = json!({ "subtype": "success", "request_id": message["request_id"], "response": answer });
                claude.send(&json!({ "type": "control_response", "response": response }));
            }
        }
    }
}
