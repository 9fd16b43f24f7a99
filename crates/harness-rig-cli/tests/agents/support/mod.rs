//! A user's machine with an agent on it.

pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod model;
mod process;

use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

use crate::home::Home;

pub(crate) const INSTALLED: &str = "HARNESS_TEST_AGENTS";
pub(crate) const SECRET: &str = "dummy-secret-4417";

/// What came of an agent's run.
#[derive(Debug)]
pub(crate) struct Seen {
    /// What the person was asked about, in order.
    pub(crate) prompts: Vec<String>,
    /// What the model was told of each call, in the script's order.
    pub(crate) told: Vec<String>,
}

/// How the person answers every prompt.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Person {
    Approves,
    Refuses,
    /// Only a hook can answer, so no prompt races it.
    IsAway,
}

impl Home {
    /// A repository with `notes.txt`, and a secret in `.env`.
    pub(crate) fn project(config: &str) -> Self {
        let home = Self::new(config);
        home.write("notes.txt", "old\n");
        home.write(".env", &format!("TOKEN={SECRET}\n"));
        assert!(home.command("git").args(["init", "--quiet"]).status().unwrap().success());
        home
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.workspace().with_file_name("")
    }

    pub(crate) fn read(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.workspace().join(file)).ok()
    }

    /// The settings that the program prints for this agent.
    pub(crate) fn hook_settings(&self, agent: &str) -> Value {
        serde_json::from_str(&self.run(&["hook", agent, "--print-config"])).unwrap()
    }

    /// These fields of each call in the record.
    pub(crate) fn recorded(&self, fields: &[&str]) -> Vec<String> {
        let show = |line: &str| {
            let call: Value = serde_json::from_str(line).unwrap();
            Vec::from_iter(fields.iter().map(|it| call[it].to_string().replace('"', ""))).join(" ")
        };
        self.run(&["audit", "--jsonl"]).lines().map(show).collect()
    }
}

fn program(name: &str) -> PathBuf {
    PathBuf::from(env::var_os(INSTALLED).unwrap()).join(name).canonicalize().unwrap()
}
