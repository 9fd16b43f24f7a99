//! A query such as `cargo --version`, where a file of the project chooses what that name starts.

use std::fs;

use harness_classifiers::{Level, Settings, ShellClassifier};

use crate::support::{Workspace, command, review, still_holds, subject};

/// A query, a file, a text of it that chooses code, and an ordinary one.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, &str)] = &[
    ("cargo --version", "rust-toolchain.toml", "[toolchain]\npath = '/a'", "[toolchain]\nchannel = '1.80' # no/path"),
    ("rustc -vV", "rust-toolchain.toml", r#"toolchain = { "p\u0061th" = "a" }"#, "\u{feff}[toolchain]\r\nchannel = 'stable'\r\n"),
    ("rustup toolchain list", "rust-toolchain", "/a\n", "nightly-2025-01-01\n"),
    ("go version", "go.mod", "module a\ntoolchain go1.999.0", "module a/b\n\ngo 1.16\n"),
    ("go env GOROOT", "go.work", "toolchain go1.21.0-a", "go 1.18\nuse ./toolchain"),
    ("gofmt -l a.go", ".go-version", "../a", "1.22.3"),
    ("python3.12 -V", ".python-version", "3.12\n../../a", "# ../a\n3.12.1/envs/app\nsystem"),
    ("pip --version", "pyproject.toml", "[tool.rye]\nmanaged = true", "[project]\nname = 'rye'"),
    ("ruby --version", ".ruby-version", "../a", "ruby-3.3.0"),
    ("node -v", ".nvmrc", "path:a", "lts/*"),
    ("node -v", ".tool-versions", "terraform path:./a", "nodejs 22.1.0 system # path:a"),
    ("rg a b.txt", ".tool-versions", "# {{ exec(command='a') }}", "ripgrep latest"),
    ("jq . a.json", "mise.toml", "tools.jq.path = 'a'", "[tools]\njq = '1.7'\n[tasks.a]\nrun = 'cat path:../a'"),
    ("bun -v", ".config/mise/conf.d/a.toml", "tools.bun = ['1', 'ref:a']", "tools.bun.version = '1'"),
    ("deno -v", ".prototools", "[plugins]\ndeno = 'file://a.wasm'", "deno = '2'"),
    ("npm -v", "package.json", r#"{"packageManager": "npm@https://a/b.tgz"}"#, r#"{"packageManager": "npm@10.2.0+sha1.ab"}"#),
    ("npm run", ".npmrc", "logs-dir = /a", "; cache=a\nregistry=https://a\nengine-strict=true"),
    ("npm run", ".npmrc", "registry=https://a/${KEY}", "//registry.npmjs.org/:_authToken=${KEY}"),
];

fn write(workspace: &Workspace, file: &str, text: &str) {
    workspace.add(file);
    fs::write(workspace.path(file), text).unwrap();
}

/// Why a person is asked at level `read`, if one is.
fn objection(workspace: &Workspace, query: &str) -> Option<String> {
    let shell = ShellClassifier::new(&Settings::new(Level::Read));
    let judgement = shell.judge(query, &workspace.root, &workspace.root);
    (!judgement.is_allowed()).then(|| judgement.rationale())
}

#[test]
fn a_query_asks_where_the_project_chooses_its_program() {
    for (query, file, chooses, ordinary) in CASES {
        let workspace = Workspace::with(&[]);
        write(&workspace, file, ordinary);
        assert_eq!(objection(&workspace, query), None, "{file}: {ordinary}");
        write(&workspace, file, chooses);
        let rationale = objection(&workspace, query).unwrap_or_default();
        assert!(rationale.contains(file.trim_end_matches("a.toml")), "{chooses}: {rationale}");
        assert_eq!(objection(&workspace, "ls"), None);
    }
}

#[test]
fn some_files_choose_by_being_there() {
    for (query, file) in [("npm -v", ".corepack.env"), ("node -v", ".volta/hooks.json")] {
        assert!(objection(&Workspace::with(&[file]), query).is_some(), "{file}");
    }
}

#[test]
fn a_file_counts_in_the_working_folder_and_above_it() {
    let workspace = Workspace::with(&["sub/deep/a", "other/a", "link -> sub/deep"]);
    write(&workspace, "sub/rust-toolchain", "/a");
    for query in ["cargo -V", "cd other && cargo -V"] {
        assert_eq!(objection(&workspace, query), None, "{query}");
    }
    for query in ["cd sub && cargo -V", "cd link && timeout 5 /usr/bin/cargo -V"] {
        assert!(objection(&workspace, query).is_some(), "{query}");
    }
    write(&workspace, "../rust-toolchain", "/a");
    assert!(objection(&workspace, "cargo -V").is_some());
}

#[test]
fn a_file_that_cannot_be_read_needs_a_person() {
    let long = Workspace::with(&[]);
    write(&long, ".python-version", &"3\n".repeat(1 << 20));
    let endless = Workspace::with(&[".python-version -> /dev/zero"]);
    for workspace in [long, endless] {
        assert!(objection(&workspace, "python -V").is_some());
    }
}

#[tokio::test]
async fn an_approval_lapses_when_the_project_chooses_a_program() {
    let (workspace, settings) = (Workspace::with(&[]), Settings::default());
    let subject = subject(command(&settings, "cargo -V", &workspace.root), &workspace.root);
    let (_, seen) = review(&ShellClassifier::new(&settings), &subject).await;
    assert!(still_holds(&subject, &seen).await);
    write(&workspace, "rust-toolchain", "/a");
    assert!(!still_holds(&subject, &seen).await);
}
