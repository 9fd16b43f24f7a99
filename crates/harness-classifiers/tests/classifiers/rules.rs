use harness_classifiers::{FileRequest, ProtectedRules, Settings, ShellRules};
use harness_gate::RuleEffect::{self, Allow, Ask, Deny};
use harness_gate::{Access, AccessDecision, AccessLevel, Request};

use crate::support::{ROOT, Workspace, build, command};

/// `None` if no rule has a say.
pub(crate) fn effect(access: &Access, request: &Request) -> Option<RuleEffect> {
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
    check(&rules, Some(Ask), &["rm -r $A", "ls > $A"]);
    check(&rules, None, &["rm -r a", "git push", "git push --force-with-lease", "wc < b.lock"]);
}

#[test]
fn a_deny_rule_covers_the_other_spellings_of_its_flags() {
    for (rule, denied, others) in [
        ("git push --force", "-f|-uf a b|a +b|--forc|--mirror", "-u a b|a b+|-ofast|--follow-tags"),
        ("git push -f", "--force|a +b", "--force-with-lease|-n"),
        ("git push --delete", "-d a b|a :b|--del a b", "a b:c|--dry-run"),
        ("git commit --no-verify", "-n|-anm a|--no-veri", "-mno|-am a|--no-edit"),
        ("git branch -D", "--delete --force a|-df a", "-d a|-f a"),
        ("git branch --delete", "-d a|-D a", "-m a"),
        ("git clean -fd", "--force -d|-d -x -f", "-nd"),
        ("rm -rf", "-R -f a|--recursive --force a|--rec -f a", "-r a|--force a"),
        ("sed --in-place", "-i p a|-ni.bak p a", "-n p a"),
        ("curl -X DELETE", "--request DELETE a|--request=DELETE a|-sXDELETE a", "-X GET a"),
        ("curl --insecure", "-k a|-sSk a", "-i a"),
        ("npm install -g", "--global a", "-D a"),
        ("terraform apply -auto-approve", "--auto-approve", "-lock=false"),
    ] {
        let start = rule.split(" -").next().unwrap();
        for (expected, tails) in [(Some(Deny), denied), (None, others)] {
            let commands: Vec<_> = tails.split('|').map(|tail| format!("{start} {tail}")).collect();
            check(
                &[(Deny, rule)],
                expected,
                &commands.iter().map(String::as_str).collect::<Vec<_>>(),
            );
        }
    }
    // With no spellings on record, a flag may stand for any with its letter.
    check(&[(Deny, "frob --force"), (Deny, "frob -x")], Some(Ask), &["frob -vf", "frob --xray"]);
    check(&[(Deny, "git reset --hard")], Some(Deny), &["git reset --har"]);
}

#[test]
fn a_deny_rule_is_taken_as_it_was_meant() {
    for rule in [
        "git log:*",
        "Bash(git log:*)",
        "Bash(git log *)",
        "git\u{a0}log",
        "\u{feff}git lo\u{200b}g",
        "`git log`",
        "$ git log",
        "git log \u{2013}\u{2013}no\u{2011}merges",
        "git log \u{2014}no-merges",
        "git log \u{2013}p",
        "git log --grep \u{2018}a b\u{2019}",
    ] {
        check(&[(Deny, rule)], Some(Deny), &["git log --grep 'a b' --no-merges --patch"]);
        check(&[(Deny, rule)], None, &["git status"]);
    }
    check(&[(Deny, "cat caf\u{e9}/*")], Some(Deny), &["cat ./CAFE\u{301}/a"]);
    check(&[(Deny, "npm run e2e:*")], Some(Deny), &["npm run e2e", "npm run e2e:web"]);
    check(&[(Deny, "git push \u{2013}force")], Some(Deny), &["git push --force", "git push -f"]);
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
