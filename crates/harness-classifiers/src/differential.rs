//! Runs generated strings that are allowed in real bash, and compares what happened with what was
//! seen. `PATH` holds only stand-ins that record their arguments, and no piece has a `/`, `.` or `~`
//! with which to leave the temporary folder. The stand-ins print what would do harm as a word.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree as _;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::path_use::PathUse;
use crate::shell::{Token, trace};
use crate::{Level, Settings, ShellClassifier, paths, wildcard};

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
    "f=a; cat $f",
    "f='a b'; cat \"$f\"",
    "f=sub && cd $f && ls",
    "f=a; false || f=sub; ls",
    "f=$(cat a); echo \"$f\"",
    "n=$(wc -l <a); [ $n -gt 1 ] && ls",
    "[[ $? -eq 0 ]] || wc",
    "test \"$(ls)\" = a || cat",
    "echo $? \"$PWD\" \"`ls`\"",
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
    " $f",
    " \"$f\"",
    " \"${f}x\"",
    " >\"$f\"",
    " \"$PWD\"",
    " \"$(cat <<'E'\na b\nE\n)\"",
    " \"$(cat <<'E'\n$(evil) 'a' (b)\nE\n)\"",
    " <<<\"$(ls)\"",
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
const GROUPS: &[(&str, &str)] = &[
    ("", ""),
    ("", ""),
    ("(", ")"),
    ("{ ", "; } >group"),
    ("if ", "; then ls; else wc; fi"),
    ("f=b; ", ""),
    ("for f in a 'b c'; do ", "; done"),
    ("for f in *; do ", "; continue; done"),
    ("for f in s* a; do ", " || break; done"),
    ("echo \"$(", ")\""),
];
/// Spliced in anywhere, to land on the edges of the grammar.
const NOISE: &[&str] = &[
    "'", "\"", "\\", "\\\n", "\n", " ", "\t", "\r", "#", "$", "`", "(", ")", "{", "}", ";", "&",
    "|", "<", ">", "!", "=", "-", "2", "E", ",", "[", "]", "$(evil)", "`evil`", ";evil;",
    "\nevil\n", "$'", "$f", "f=", "*",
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
            let record =
                format!("printf '%s\\0' \"$PWD\" {name} \"$@\" > '{}'/$$", calls.display());
            let output = if *name == "wc" { " 3" } else { "-v unseen[$(evil)] *" };
            let copy = if *name == "cat" { "[ $# = 0 ] && exec /bin/cat" } else { "" };
            fs::write(&path, format!("#!/bin/sh\n{record}\n{copy}\necho '{output}'\n")).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        sandbox.reset();
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn reset(&self) {
        for folder in ["calls", "ws"] {
            let _ = fs::remove_dir_all(self.path(folder));
        }
        for folder in ["calls", "ws/sub"] {
            fs::create_dir_all(self.path(folder)).unwrap();
        }
        ["ws/a", "ws/a b"].iter().for_each(|file| fs::write(self.path(file), "given").unwrap());
    }

    /// The folder and the arguments of each start, and the files that were written.
    fn run(&self, script: &str) -> (Vec<Vec<String>>, BTreeSet<PathBuf>) {
        let output = Command::new(&self.bash)
            .args(["--norc", "--noprofile", "-c", script])
            .env_clear()
            .env("PATH", self.path("bin"))
            .current_dir(self.path("ws"))
            .stdin(Stdio::null())
            .output()
            .unwrap();
        // Noise can spell another known program, and after a pipe `time` is one too.
        let errors = String::from_utf8_lossy(&output.stderr);
        let missing = errors
            .lines()
            .filter_map(|line| line.strip_suffix(": command not found")?.rsplit(": ").next());
        for name in missing {
            assert!(Settings::default().programs.knows(name), "{script:?}: {errors}");
        }
        let arguments = |file| {
            fs::read_to_string(file).unwrap().split_terminator('\0').map(String::from).collect()
        };
        let started = files(&self.path("calls")).into_iter().map(arguments).collect();
        let mut written = files(&self.path("ws"));
        written.retain(|file| fs::read(file).unwrap() != b"given");
        self.reset();
        (started, written)
    }
}

fn files(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { [path].into() }).collect()
}

fn is_same(seen: &[Token], started: &[String]) -> bool {
    match seen.split_first() {
        None => started.is_empty(),
        Some((word, rest)) if word.is_literal => {
            started.first() == Some(&word.text) && is_same(rest, &started[1..])
        }
        Some((_, rest)) => (0..=started.len()).any(|taken| is_same(rest, &started[taken..])),
    }
}

fn covers(used: &PathUse, path: &str) -> bool {
    let (seen, path) = (paths::clean(&used.path), paths::clean(path));
    seen == path || (used.is_glob() && wildcard::glob_matches(&seen, &path))
}

#[test]
fn bash_starts_and_writes_only_what_was_seen() {
    let (sandbox, settings) = (Sandbox::new(), Settings::new(Level::Edit));
    let (shell, root) = (ShellClassifier::new(&settings), sandbox.path("ws"));
    let root = root.to_str().unwrap();
    // The comparison below means something only if the sandbox notices both.
    assert_eq!(
        sandbox.run("evil a >b"),
        (vec![vec![root.into(), "evil".into(), "a".into()]], [sandbox.path("ws/b")].into())
    );

    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(3), ..Config::default() });
    let (wanted, scripts) = (runner.config().cases, scripts());
    let (mut generated, mut ran, mut programs, mut writes, mut values) = (0, 0, 0, 0, 0);
    while ran < wanted {
        generated += 1;
        assert!(generated < wanted * 40, "too few strings are allowed");
        let script = scripts.new_tree(&mut runner).unwrap().current();
        if !shell.judge(&script, root, root).is_allowed() {
            continue;
        }
        let (effects, trace) = trace(&settings, &script, root);
        let (started, written) = sandbox.run(&script);
        for (folder, arguments) in started.iter().filter_map(|call| call.split_first()) {
            // Alone with a here-document, it stands for that text.
            if arguments == ["cat"] && script.contains("<<") {
                continue;
            }
            let mut parts = trace.parts.iter().filter(|part| is_same(&part.words, arguments));
            let part = parts.next().unwrap_or_else(|| panic!("{script:?} started {arguments:?}"));
            // Whatever a value turned out to be, it was checked as a path.
            let is_written =
                |word: &&String| part.words.iter().any(|it| it.is_literal && it.text == **word);
            for path in arguments.iter().filter(|word| !is_written(word) && arguments[0] != "grep")
            {
                let is_seen =
                    effects.uses.iter().any(|used| covers(used, &paths::join(folder, path)));
                assert!(is_seen, "{script:?} gave {path:?}");
            }
            values += usize::from(script.contains("$f") || script.contains("${f"));
        }
        for file in &written {
            let mut seen = effects.uses.iter().filter(|used| used.writes());
            assert!(
                seen.any(|used| covers(used, file.to_str().unwrap())),
                "{script:?} wrote {file:?}"
            );
        }
        (ran, programs, writes) = (ran + 1, programs + started.len(), writes + written.len());
    }
    println!("{generated} generated, {ran} allowed and run, {programs} programs, {writes} files");
    assert!(programs > 0 && writes > 0 && values > 0);
}
