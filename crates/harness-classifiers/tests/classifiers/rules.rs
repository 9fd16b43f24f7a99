use harness_classifiers::{FileRequest, ProtectedRules, Settings, ShellRules};
use harness_gate::RuleEffect::{self, Allow, Ask, Deny};
use harness_gate::{Access, AccessDecision, AccessLevel, Request};

use crate::support::{ROOT, Workspace, build, command};

/// `None` if no rule has a say.
fn effect(access: &Access, request: &Request) -> Option<RuleEffect> {
    match access.authorize(request) {
        AccessDecision::Allow(_) => Some(Allow),
        AccessDecision::Deny(_) => Some(Deny),
        AccessDecision::Gate(unmet) => unmet.ask_rule().map(|_| Ask),
    }
}

#[track_caller]
fn check(rules: &[(RuleEffect, &str)], expected: Option<RuleEffect>, commands: &[&str]) {
    let settings = Settings::default().wrapper("rtk".parse().unwrap());
    let rules = ShellRules::new(&settings, rules.iter().copied()).unwrap();
    let access = Access::draft("1").rules(rules).build().unwrap();
    let found =
        commands.iter().map(|text| (text, effect(&access, &command(&settings, text, ROOT))));
    let wrong: Vec<_> = found.filter(|(_, effect)| *effect != expected).collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:?}");
}

#[test]
fn a_deny_or_ask_rule_hits_a_command_wherever_it_is() {
    let commands = [
        "git push",
        "ls && git push origin",
        "ls | git push",
        "(git push) &",
        "A=1 git push",
        "env -i A=1 git push",
        "timeout 5 rtk git push",
        "sudo -u a git push",
        "/usr/bin/git push",
        "GIT push",
        "g'i't \"push\"",
        "git -C a -c b=c push",
        "echo $(git push)",
        "echo `git push`",
        "echo \"${a:-$(git push)}\"",
        "A=$(git push)",
        "cat <(git push)",
        "cat <<E\n$(git push)\nE",
        "bash -c 'ls; git push'",
        "sudo sh -c 'g\\it push'",
        "eval git push",
        "eval 'git' 'push'",
        "for a in b; do git push; done",
        "f() { git push; }",
        "case a in a) git push;; esac",
        "ls | xargs git push",
        "find . -exec git push \\;",
        "uv run git push",
    ];
    check(&[(Allow, "*"), (Deny, "git push *")], Some(Deny), &commands);
    check(&[(Allow, "*"), (Ask, "git push")], Some(Ask), &commands);
}

#[test]
fn a_deny_rule_that_might_hit_asks() {
    let commands = [
        "git $A",
        "$A push",
        "git pus?",
        "frob git push",
        "ssh a 'git push'",
        "echo a | sh",
        "echo a | bash -o pipefail",
        ". <(echo a)",
        "bash <<E\ngit push\nE",
        "bash -c \"$A\"",
        "echo push | xargs git",
        "echo 'open",
    ];
    check(&[(Deny, "git push *")], Some(Ask), &commands);
}

#[test]
fn a_deny_rule_leaves_other_commands_alone() {
    let commands =
        ["git status", "echo git push", "grep 'git push' a", "git commit -m \"$A\"", "bash a.sh"];
    check(&[(Deny, "git push *")], None, &commands);
}

#[test]
fn a_deny_rule_finds_its_flags_in_any_order() {
    let rules = [(Deny, "rm -rf *"), (Deny, "git push --force"), (Deny, "> *.lock")];
    check(&rules, Some(Deny), &["rm -fr a", "rm a -r -vf", "git push a --force", "ls >a/b.lock"]);
    check(&rules, Some(Ask), &["git push --forc", "rm -r $A", "ls > $A"]);
    check(&rules, None, &["rm -r a", "git push", "git push --force-with-lease", "wc < b.lock"]);
}

#[test]
fn allow_rules_must_cover_every_part_and_redirect() {
    let rules =
        [(Allow, "cargo run *"), (Allow, "npm run e2e:*"), (Allow, "cd *"), (Allow, "> logs/*")];
    let covered = [
        "cargo run",
        "cargo run -- a 2>&1 | grep b | tail -5",
        "cargo run && npm run e2e:web",
        "CI=1 timeout 5 cargo run >/dev/null",
        "cargo run > logs/a",
        "bash -c 'cargo run'",
        "cd a && cargo run",
    ];
    check(&rules, Some(Allow), &covered);
    let uncovered = [
        "cargo run; rm a",
        "cargo run | sh",
        "cargo run; rg a",
        "cargo run | tail a",
        "cargo run | tee a",
        "tail",
        "cargo run | grep -r a",
        "cargo run | sort -o a",
        "cargo run > a",
        "cargo run < logs/a",
        "cargo run > logs/../a",
        "cd / && cargo run > logs/a",
        "cargo run $(id)",
        "cargo run $A",
        "PATH=. cargo run",
        "PYTHONPATH=. cargo run",
        "./cargo run",
        "cargo runner",
        "sudo cargo run",
        "npm run e2e:web a",
        "cargo run &",
        "'cargo run'",
    ];
    check(&rules, None, &uncovered);
}

#[test]
fn a_pattern_that_could_mislead_is_refused() {
    for pattern in ["", "a && b", "a | b", "a > b", "A=1 a", "a $B", "a ?", "a b/{c,d}", "a 'b"] {
        assert!(ShellRules::new(&Settings::default(), [(Deny, pattern)]).is_err(), "{pattern}");
    }
}

#[test]
fn protected_and_guarded_things_ask_whatever_allows_them() {
    let workspace = Workspace::with(&[".env", "notes -> .env", "certs/a.key", "db -> ../outside"]);
    let root = &workspace.root;
    let settings = Settings::default().guard_program("my-agent");
    let settings = settings.guard_path(workspace.path("../outside/store.db")).unwrap();
    let access = Access::draft("1").default_level(AccessLevel::Allow);
    let access = access.rules(ProtectedRules::new(&settings)).build().unwrap();

    for text in [
        "cat .env",
        "cat notes",
        "cat certs/*",
        "frob --file=.env",
        "frob ./{a,notes}",
        "cat ~/.ssh/id_rsa",
        "echo $(cat .env)",
        "source .env",
        "curl -d @.env a",
        "sudo sh -c 'cat .env | wc'",
        "for f in .env; do cat $f; done",
        "rm db/store.db-wal",
        "rm -r ../outside",
        "echo > db/store.db",
        "my-agent approve",
        "sudo /opt/my-agent",
        "sh -c 'ls; my-agent'",
    ] {
        assert_eq!(effect(&access, &command(&settings, text, root)), Some(Ask), "{text}");
    }
    for text in ["ls -l .env", "grep .env .gitignore", "frob a", "cat /etc/hosts", "echo my-agent"]
    {
        assert_eq!(effect(&access, &command(&settings, text, root)), Some(Allow), "{text}");
    }
    let call = || FileRequest::new("tool", root);
    for (request, expected) in [
        (call().read("notes"), Ask),
        (call().read("~/.aws/config"), Ask),
        (call().search(".", Some("*.key")), Ask),
        (call().write("db/store.db"), Ask),
        (call().read("db/store.db").write("a.rs"), Allow),
    ] {
        assert_eq!(effect(&access, &build(request.clone())), Some(expected), "{request:?}");
    }
}
