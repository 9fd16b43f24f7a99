//! The official npm and Python clients, through the gateway, to the real server-filesystem.

use std::path::{Path, PathBuf};
use std::{env, fs};

use libtest_mimic::{Completion, Trial};
use serde_json::{Value, json};

use crate::home::{Home, PROGRAM};
use crate::support::QUICK_TIMEOUT;

const INSTALLED: &str = "HARNESS_TEST_MCP";
const HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";

const CLIENTS: [(&str, &str); 5] = [
    ("npm_v1", HANDSHAKE),
    ("npm_v2", HANDSHAKE),
    ("npm_v2", STATELESS),
    ("python", HANDSHAKE),
    ("python", STATELESS),
];

/// The scripts in `clients` know each by its name.
#[derive(Clone, Copy)]
struct Scenario {
    name: &'static str,
    needs_handles: bool,
    is_written: bool,
    /// In the last result.
    text: &'static str,
    endings: &'static [&'static str],
}

const RAN: &[&str] = &["approved once", "completed"];
const REFUSED: Scenario =
    Scenario { name: "", needs_handles: false, is_written: false, text: "", endings: &[] };
const SCENARIOS: [Scenario; 5] = [
    Scenario {
        name: "approve",
        is_written: true,
        text: "Successfully wrote",
        endings: RAN,
        ..REFUSED
    },
    Scenario { name: "deny", text: "the user denied it", endings: &["denied"], ..REFUSED },
    Scenario {
        name: "timeout",
        text: "nobody answered in time",
        endings: &["timed out"],
        ..REFUSED
    },
    // The script deletes the file of the first use.
    Scenario {
        name: "replay",
        needs_handles: true,
        text: "used or expired",
        endings: RAN,
        ..REFUSED
    },
    Scenario {
        name: "change",
        needs_handles: true,
        text: "a different call",
        endings: &["abandoned"],
        ..REFUSED
    },
];

pub(crate) fn trials() -> Vec<Trial> {
    let pairs = CLIENTS.into_iter().flat_map(|client| SCENARIOS.map(|scenario| (client, scenario)));
    let pairs = pairs.filter(|((_, revision), it)| *revision == STATELESS || !it.needs_handles);
    let trial = |((client, revision), scenario): ((&'static str, &'static str), Scenario)| {
        let name = format!("real_clients::{client}::{revision}::{}", scenario.name);
        Trial::ignorable_test(name, move || {
            let Some(installed) = env::var_os(INSTALLED).filter(|it| !it.is_empty()) else {
                return Ok(Completion::ignored_with(format!("{INSTALLED} is not set")));
            };
            check(&PathBuf::from(installed), client, revision, scenario);
            Ok(Completion::Completed)
        })
    };
    pairs.map(trial).collect()
}

fn check(installed: &Path, client: &str, revision: &str, scenario: Scenario) {
    let home = Home::new(if scenario.name == "timeout" { QUICK_TIMEOUT } else { "" });
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mcp/clients");
    let (program, script) = match client {
        "python" => (installed.join("venv/bin/python"), "client.py"),
        _ => ("node".into(), "client.cjs"),
    };
    let file = home.workspace().join("note.txt");
    let plan =
        json!({ "client": client, "revision": revision, "scenario": scenario.name, "file": file });
    let mut command = home.command(program);
    command.env("NODE_PATH", installed.join("node_modules"));
    command.arg(scripts.join(script)).arg(plan.to_string());
    command.args([PROGRAM, "mcp", "--name", "files"]);
    // This server has only the revisions with the handshake.
    command.args((revision == STATELESS).then_some("--bridge"));
    command.arg("--").arg(installed.join("node_modules/.bin/mcp-server-filesystem"));
    let output = command.arg(home.workspace()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["revision"], revision);
    let [prompt] = &report["prompts"].as_array().unwrap()[..] else { panic!("{report}") };
    for shown in ["mcp__files__write_file", "note.txt", "approved text"] {
        assert!(prompt.as_str().unwrap().contains(shown), "{report}");
    }
    assert_eq!(report["isError"], !scenario.is_written, "{report}");
    assert!(report["text"].as_str().unwrap().contains(scenario.text), "{report}");
    assert_eq!(
        fs::read_to_string(file).ok().as_deref(),
        scenario.is_written.then_some("approved text")
    );
    assert_eq!(home.endings(), scenario.endings);
}
