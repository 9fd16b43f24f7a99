//! Drives Codex through its app server, since `codex exec` never asks.

use std::fs;

use serde_json::{Value, json};

use super::model::{Model, Script};
use super::process::{self, Process};
use super::{Person, Seen};
use crate::home::Home;

pub(crate) struct Codex<'a> {
    home: &'a Home,
    pub(crate) hooks: Value,
    pub(crate) person: Person,
}

impl<'a> Codex<'a> {
    /// With our hook, and a person who refuses.
    pub(crate) fn at(home: &'a Home) -> Self {
        Self { home, hooks: home.hook_settings("codex"), person: Person::Refuses }
    }

    pub(crate) fn run(&self, script: Script) -> Seen {
        let (folder, model) = (self.home.folder().join(".codex"), Model::start(script));
        let config = format!(
            "model = 'scripted'
            model_provider = 'script'
            model_providers.script = {{ name = 'script', base_url = '{}', wire_api = 'responses' }}",
            model.url
        );
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("config.toml"), config).unwrap();
        fs::write(folder.join("hooks.json"), self.hooks.to_string()).unwrap();
        let mut codex = Process::start(process::command(self.home, "codex").arg("app-server"));

        ask(&mut codex, "initialize", json!({ "clientInfo": { "name": "test", "version": "1" } }));
        codex.send(&json!({ "method": "initialized" }));
        let thread = json!({
            "cwd": self.home.workspace(),
            "approvalPolicy": "on-request",
            "sandbox": "workspace-write",
            "config": { "bypass_hook_trust": true },
        });
        let thread = ask(&mut codex, "thread/start", thread)["thread"]["id"].take();
        let turn = json!({ "threadId": thread, "input": [{ "type": "text", "text": "Go." }] });
        ask(&mut codex, "turn/start", turn);

        let mut prompts = Vec::new();
        loop {
            let message = codex.next();
            match message["method"].as_str().unwrap_or("") {
                "turn/completed" => return Seen { prompts, told: model.told() },
                method if method.ends_with("/requestApproval") => {
                    prompts.push(message["params"]["command"].as_str().unwrap_or("").to_owned());
                    let decision =
                        if self.person == Person::Approves { "accept" } else { "decline" };
                    codex.send(&json!({ "id": message["id"], "result": { "decision": decision } }));
                }
                _ => {}
            }
        }
    }
}

fn ask(codex: &mut Process, method: &str, params: Value) -> Value {
    codex.send(&json!({ "id": method, "method": method, "params": params }));
    let mut reply = std::iter::repeat_with(|| codex.next()).find(|it| it["id"] == method).unwrap();
    assert!(reply["error"].is_null(), "{reply}");
    reply["result"].take()
}
