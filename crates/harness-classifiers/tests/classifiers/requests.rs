use harness_classifiers::{Settings, ShellRules, shell_request};
use harness_gate::{Access, AccessDecision, Digest};

use crate::support::{ROOT, command};

#[test]
fn outer_white_space_goes_unless_it_means_something() {
    for (given, prepared) in [
        (" \n\tls -l \n", "ls -l"),
        ("cat <<E\na\nE\n", "cat <<E\na\nE"),
        ("cat a\\ ", "cat a\\ \n#"),
        ("ls \\\n", "ls \\\n\n#"),
        ("cat <<E\na\nE ", "cat <<E\na\nE \n#"),
        ("cat a\r\n", "cat a\r\n\n#"),
        ("\u{a0}ls", "\\\n\u{a0}ls"),
    ] {
        assert_eq!(command(&Settings::default(), given, ROOT).command(), prepared);
    }
    let blank = shell_request(&Settings::default(), "bash", " \n", ROOT);
    assert!(blank.execution_id("1").expires_at_unix_milli(1).build().is_err());
}

fn offered(text: &str) -> Vec<String> {
    let request = command(&Settings::default(), text, ROOT);
    request.requirements()[0].candidates().iter().map(|rule| rule.match_text().to_owned()).collect()
}

#[test]
fn always_is_wider_only_for_known_tools() {
    assert_eq!(offered("cargo test -p a 2>&1 | tail"), ["cargo test <args>"]);
    assert_eq!(offered("timeout 9 npm run lint"), ["npm run lint <args>"]);
    assert_eq!(offered("git add -A && git commit -m a"), ["git add <args>", "git commit <args>"]);
    for exact in [
        "python -m pytest",
        "node --test",
        "bash a.sh",
        "sudo make test",
        "uv run pytest",
        "rm a",
        "frob a",
        "cargo test > log",
        "cargo test --manifest-path /a/Cargo.toml",
        "git push",
    ] {
        assert_eq!(offered(exact), [exact]);
    }
    for open_ended in ["rm $A", "cargo test <args>", "A=1 cargo test"] {
        assert_eq!(offered(open_ended), [""; 0]);
    }
}

#[test]
fn a_saved_rule_covers_its_tool_and_no_more() {
    let settings = Settings::default();
    let access = Access::draft("1").rules(ShellRules::from(&settings)).build().unwrap();
    let AccessDecision::Gate(unmet) = access.authorize(&command(&settings, "cargo test", ROOT))
    else {
        panic!("nothing is saved yet");
    };
    let is_saved = |id: &Digest| unmet.savable().iter().any(|rule| rule.id() == *id);
    let allows = |text, folder| {
        let decision = access.authorize_with_saved(&command(&settings, text, folder), &is_saved);
        matches!(decision, AccessDecision::Allow(_))
    };
    assert!(allows("cargo test -p b --release name | grep ok", ROOT));
    assert!(!allows("cargo test", "/workspace/other"));
    for text in [
        "cargo build",
        "cargo test --config a",
        "cargo test; rm a",
        "cargo test > a",
        "cargo test $A",
        "cargo test --manifest-path ../a/Cargo.toml",
        "cd a && cargo test",
        "cargo test | tail a",
    ] {
        assert!(!allows(text, ROOT), "{text}");
    }
}

/// A rule is stored as its id, which the first release worked out like this.
#[test]
fn a_rule_saved_by_the_first_release_is_matched_by_todays_table() {
    let id = |text| {
        Digest::of_fields(["saved_rule.v1", "command.execute", text, "command.start.v1", "", ROOT])
    };
    let saved = ["make <args>", "make test <args>", "npm run test <args>"].map(id);
    let settings = Settings::default();
    let access = Access::draft("1").rules(ShellRules::from(&settings)).build().unwrap();
    let allows = |text| {
        let request = command(&settings, text, ROOT);
        matches!(
            access.authorize_with_saved(&request, &|id| saved.contains(id)),
            AccessDecision::Allow(_)
        )
    };
    let commands =
        ["make -j 4", "make -j 4 test", "npm run test", "make -j deploy", "make test -j deploy"];
    assert_eq!(commands.map(allows), [true, true, true, false, false]);
}
