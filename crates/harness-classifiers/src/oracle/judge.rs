//! Says whether a command is approved, and what it is then expected to write.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::sandbox::PROJECT;
use crate::path_use::Purpose;
use crate::{Extra, Level, Settings, ShellClassifier, shell};

pub(super) struct Judge {
    settings: Settings,
    /// A `harness-rig` that is asked in place of this build, and its process.
    other: Option<(String, Child)>,
}

/// Absolute paths, perhaps with globs. At level `read` there are none.
#[derive(Default)]
pub(super) struct Approval {
    pub(super) writes: Vec<String>,
    /// Files, and folders in which any file may be rewritten.
    pub(super) rewrites: Vec<String>,
}

impl Judge {
    pub(super) fn new(other: Option<&str>) -> Self {
        let other = other.map(|program| (program.to_owned(), start(program, Level::Edit)));
        Self { settings: Settings::new(Level::Edit), other }
    }

    pub(super) fn is_another_build(&self) -> bool {
        self.other.is_some()
    }

    pub(super) fn set(&mut self, level: Level, extra: Option<Extra>) {
        self.settings = extra.into_iter().fold(Settings::new(level), Settings::extra);
        if let Some((program, process)) = &mut self.other {
            std::mem::replace(process, start(program, level)).wait().unwrap();
        }
    }

    pub(super) fn approval(&mut self, command: &str) -> Option<Approval> {
        if let Some((_, process)) = &mut self.other {
            return allows(process, command).then(Approval::default);
        }
        let judgement = ShellClassifier::new(&self.settings).judge(command, PROJECT, PROJECT);
        judgement.is_allowed().then(|| match judgement.needed_level() {
            Some(Level::Read) => Approval::default(),
            _ => expected_writes(&self.settings, command),
        })
    }
}

/// The program does not say what it expects to be written, so it is held to level `read`.
fn start(program: &str, level: Level) -> Child {
    let level = if level == Level::Build { "build" } else { "read" };
    let mut check = Command::new(program);
    check.args(["check", "--jsonl", "--level", level]);
    check.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

fn allows(check: &mut Child, command: &str) -> bool {
    let question = json!({ "command": command, "workspace_root": PROJECT });
    writeln!(check.stdin.as_mut().unwrap(), "{question}").unwrap();
    let mut answer = String::new();
    BufReader::new(check.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
    serde_json::from_str::<Value>(&answer).unwrap()["decision"] == "allow"
}

fn expected_writes(settings: &Settings, command: &str) -> Approval {
    let uses = shell::effects(settings, command, PROJECT, PROJECT).uses;
    let paths = |purpose: Purpose| -> Vec<String> {
        uses.iter().filter(|used| used.purpose == purpose).map(|used| used.path.clone()).collect()
    };
    Approval { writes: paths(Purpose::Write), rewrites: paths(Purpose::Rewrite) }
}
