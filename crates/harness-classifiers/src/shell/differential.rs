//! Runs generated strings that are allowed in real bash, and compares what happened with what was
//! seen. `PATH` holds only stand-ins that record their arguments, and no piece has a `/`, `.` or `~`
//! with which to leave the temporary folder.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree as _;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{ShellClassifier, Token, trace};
use crate::{Level, Settings, paths};

/// `evil` is not a known program, so it must never start.
const STAND_INS: &[&str] = &["cat", "ls", "wc", "grep", "evil"];
const PROGRAMS: &[&str] = &[
    "cat",
    "ls",
    "wc",
    "grep a",
    "echo",
    "c\\at",
    "'ls'",
    "l\"s\"",
    "cd sub && ls",
    "cd sub; cat",
    "cd none || wc",
    "time ls",
    "command cat",
    "! ls",
    "CI=1 wc",
    "printf %s",
    "[ -n a ] && ls",
];
const ARGUMENTS: &[&str] = &[
    " a",
    " sub",
    " 'a b'",
    " \"evil\"",
    " evil",
    " a\\;evil",
    " '$(evil)'",
    " \"\\$(evil)\"",
    " \"\\`evil\\`\"",
    " a#b",
    " $'a\\tb'",
    " ''",
    " a\\\nb",
    " >out",
    " 2>>log",
    " >'o t'",
    " 1>o",
    " 2>&1",
    " <a",
    " <<<evil",
    " &>both",
    " >|clobber",
    " {a}",
    " a=b",
    " \\>x",
    " \"a\\\\\"",
    " é",
];
const JOINS: &[&str] = &[
    "; ",
    " && ",
    " || ",
    " | ",
    "\n",
    " |& ",
    " # evil\n",
    " #\\\n",
    " &&\n",
    " <<'E'\n$(evil)\nE\n",
    " <<E\nevil \\$(evil)\nE\n",
    " <<-E\n\tevil\n\tE\n",
    " <<\\E\n`evil`\nE\n",
];
const GROUPS: &[(&str, &str)] =
    &[("", ""), ("", ""), ("(", ")"), ("{ ", "; } >group"), ("if ", "; then ls; else wc; fi")];
/// Spliced in anywhere, to land on the edges of the grammar.
const NOISE: &[&str] = &[
    "'", "\"", "\\", "\\\n", "\n", " ", "\t", "\r", "#", "$", "`", "(", ")", "{", "}", ";", "&",
    "|", "<", ">", "!", "=", "-", "2", "E", ",", "[", "]", "$(evil)", "`evil`", ";evil;",
    "\nevil\n", "$'",
];

fn scripts() -> impl Strategy<Value = String> {
    let arguments = prop::collection::vec(select(ARGUMENTS), 0..4);
    let command = (select(PROGRAMS), arguments, select(GROUPS), select(JOINS)).prop_map(
        |(program, arguments, (open, close), join)| {
            [open, program, &arguments.concat(), close, join].concat()
        },
    );
    let noise = prop::collection::vec((any::<prop::sample::Index>(), select(NOISE)), 0..4);
    (prop::collection::vec(command, 1..4), noise).prop_map(|(commands, noise)| {
        let mut script = commands.concat() + "ls";
        for (index, piece) in noise {
            script.insert_str(script.floor_char_boundary(index.index(script.len())), piece);
        }
        script
    })
}

struct Sandbox {
    folder: tempfile::TempDir,
    bash: PathBuf,
}

impl Sandbox {
    fn new() -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let bash = std::env::split_paths(&path).map(|dir| dir.join("bash")).find(|b| b.exists());
        let sandbox =
            Self { folder: tempfile::tempdir().unwrap(), bash: bash.expect("bash on PATH") };
        fs::create_dir(sandbox.path("bin")).unwrap();
        for name in STAND_INS {
            let (path, calls) = (sandbox.path("bin").join(name), sandbox.path("calls"));
            let record = format!("printf '%s\\0' {name} \"$@\" > '{}'/$$", calls.display());
            fs::write(&path, format!("#!/bin/sh\n{record}\n")).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The argument lists that were started, and the files that were written.
    fn run(&self, script: &str) -> (Vec<Vec<String>>, BTreeSet<PathBuf>) {
        for folder in ["calls", "ws"] {
            let _ = fs::remove_dir_all(self.path(folder));
        }
        for folder in ["calls", "ws/sub"] {
            fs::create_dir_all(self.path(folder)).unwrap();
        }
        fs::write(self.path("ws/a"), "given").unwrap();
        let output = Command::new(&self.bash)
            .args(["--norc", "--noprofile", "-c", script])
            .env_clear()
            .env("PATH", self.path("bin"))
            .current_dir(self.path("ws"))
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(!errors.contains("command not found"), "{script:?}: {errors}");
        let arguments = |file| {
            fs::read_to_string(file).unwrap().split_terminator('\0').map(String::from).collect()
        };
        let started = files(&self.path("calls")).into_iter().map(arguments).collect();
        let mut written = files(&self.path("ws"));
        written.retain(|file| fs::read(file).unwrap() != b"given");
        (started, written)
    }
}

fn files(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { [path].into() }).collect()
}

fn is_same(seen: &[Token], started: &[String]) -> bool {
    let same = |(word, argument): (&Token, &String)| !word.is_literal || word.text == *argument;
    seen.len() == started.len() && seen.iter().zip(started).all(same)
}

#[test]
fn bash_starts_and_writes_only_what_was_seen() {
    let (sandbox, settings) = (Sandbox::new(), Settings::new(Level::Edit));
    let (shell, root) = (ShellClassifier::new(&settings), sandbox.path("ws"));
    let root = root.to_str().unwrap();
    // The comparison below means something only if the sandbox notices both.
    assert_eq!(
        sandbox.run("evil a >b"),
        (vec![vec!["evil".into(), "a".into()]], [sandbox.path("ws/b")].into())
    );

    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(3), ..Config::default() });
    let (wanted, scripts) = (runner.config().cases, scripts());
    let (mut generated, mut ran, mut programs, mut writes) = (0, 0, 0, 0);
    while ran < wanted {
        generated += 1;
        assert!(generated < wanted * 20, "too few strings are allowed");
        let script = scripts.new_tree(&mut runner).unwrap().current();
        if !shell.judge_text(&script, root, root).is_allowed() {
            continue;
        }
        let (effects, trace) = trace(&settings, &script, root);
        let (started, written) = sandbox.run(&script);
        for arguments in &started {
            let seen = trace.parts.iter().any(|part| is_same(&part.words, arguments));
            assert!(seen, "{script:?} started {arguments:?}");
        }
        for file in &written {
            let mut seen = effects.uses.iter().filter(|used| used.writes());
            assert!(
                seen.any(|used| *file == *paths::clean(&used.path)),
                "{script:?} wrote {file:?}"
            );
        }
        (ran, programs, writes) = (ran + 1, programs + started.len(), writes + written.len());
    }
    println!("{generated} generated, {ran} allowed and run, {programs} programs, {writes} files");
    assert!(programs > 0 && writes > 0);
}
