use harness_classifiers::{
    FileClassifier, FileRequest, Level, Program, ProtectedFiles, ProtectedRules, Settings,
    ShellClassifier, workspace_evidence,
};
use harness_gate::{
    Access, AccessDecision, AccessLevel, Evidence, EvidenceLimits, EvidenceScope,
    PermissionClassifier,
};

use crate::support::{Workspace, build, check_levels, command, review, still_holds, subject};

/// `.env` is ignored, and the key is not.
fn workspace() -> Workspace {
    Workspace::committed(&[".env", "src/app.py", "svc/keys/server.key", "svc/main.go", "docs/a.md"])
}

#[test]
fn a_search_that_can_reach_a_protected_file_needs_a_person() {
    let commands = [
        "grep -rn TOKEN .",
        "grep -r TOKEN",
        "grep -rl TOKEN svc",
        "grep TOKEN s* -R",
        "cat docs/a.md | grep -r TOKEN",
        "cd svc && grep -r TOKEN",
        "grep -r --exclude=.env TOKEN .",
        "grep -r --exclude='*.key' --include='*.py' TOKEN .",
        "grep -r --exclude-from=docs/a.md --include='*.py' TOKEN .",
        "grep -r --exclude='*' --include='s*' TOKEN .",
        "grep -r --exclude='*.{key,pem}' TOKEN svc",
        "grep -r --exclude=keys TOKEN svc",
        "sh -c 'grep -r --exclude={.env,server.key} TOKEN .'",
        "rg TOKEN",
        "rg -uu TOKEN -g '!keys'",
        "rg TOKEN -g '*' -g '!keys'",
        "rg TOKEN --hidden --no-ignore-vcs -g '!*.key'",
        "rg TOKEN -g '!keys/*'",
        "rg TOKEN -g '!svc/keys/*' $PWD",
        "cat docs/a.md | rg TOKEN < /dev/null",
        "cat docs/a.md | rg -f -",
        "rg TOKEN | cat",
        "diff -rN . docs",
        "diff -N . docs",
        "diff -rq svc docs",
        "git diff --no-index svc docs",
        "echo '!.env' > .ignore; rg TOKEN -g '!keys'",
    ];
    check_levels(&workspace().root, None, commands);
}

#[test]
fn a_search_that_passes_over_protected_files_is_allowed() {
    let commands = [
        "grep -rn TOKEN src docs",
        "grep -rn --include='*.py' TOKEN .",
        "grep -rn --include=*.{py,go} TOKEN .",
        "grep -r --exclude=.env --exclude='*.key' TOKEN .",
        "grep -r --exclude={.env,server.key} TOKEN .",
        "grep -R --exclude-dir=keys TOKEN svc",
        "grep TOKEN svc",
        "rg TOKEN -g '!keys'",
        "rg TOKEN --hidden -g '!*.key'",
        "rg TOKEN -u -g '!svc/keys/**'",
        "rg TOKEN -uu -t py",
        "rg TOKEN -g '*.go' svc",
        "rg TOKEN --max-depth 2",
        "rg --files -uu",
        "cat docs/a.md | rg TOKEN",
        "rg TOKEN <<< text",
        "diff -N svc docs",
        "diff -rN -x keys svc docs",
        "gofmt -l .",
        "find -L . -name a",
    ];
    check_levels(&workspace().root, Some(Level::Read), commands);
}

#[test]
fn a_workspace_with_no_protected_file_loses_nothing() {
    let workspace = Workspace::committed(&[".env.example", "api/sample.env", "src/app.py"]);
    workspace.write(".mcp.json", r#"{"mcpServers": {"a": {"env": {"API_KEY": "${API_KEY}"}}}}"#);
    let commands =
        ["grep -rn a .", "rg -uuu a", "diff -rN . src", "git grep a", "git log -p --all"];
    check_levels(&workspace.root, Some(Level::Read), commands);
}

#[test]
fn ignore_files_count_as_they_do_to_ripgrep() {
    for (file, text, search, expected) in [
        (".gitignore", "*.key", "rg a", true),
        (".gitignore", "keys/", "rg a svc", true),
        (".gitignore", "/svc/keys", "rg a", true),
        (".gitignore", "/svc/keys", "rg a svc", false),
        (".gitignore", "keys/", "rg a svc/keys", false),
        (".gitignore", "*.key\n!server.*", "rg a", false),
        (".gitignore", "*.key\n!.env", "rg a", false),
        (".gitignore", "*.key", "rg --hidden a", false),
        (".gitignore", "*.key", "rg --no-ignore a", false),
        ("svc/.ignore", "keys", "rg a", true),
        ("svc/keys/.rgignore", "*", "rg a", true),
        (".git/info/exclude", "*.key", "rg a", true),
    ] {
        let workspace = workspace();
        workspace.write(file, text);
        check_levels(&workspace.root, expected.then_some(Level::Read), [search]);
    }
    let outside_git = Workspace::with(&["a.key"]);
    outside_git.write(".gitignore", "*.key");
    check_levels(&outside_git.root, None, ["rg a"]);
}

#[test]
fn the_rationale_gives_an_exclusion_that_works() {
    let workspace = Workspace::committed(&[".env", "it's.key", "secrets/a", "secrets/b/c", "a.py"]);
    let shell = ShellClassifier::new(&Settings::default());
    for search in ["grep -r a .", "rg -uu a", "diff -r . .", "git grep a --", "git log -p --"] {
        let rationale = shell.judge(search, &workspace.root, &workspace.root).rationale();
        let exclusions = rationale.split_once("Add `").unwrap().1.split_once('`').unwrap().0;
        check_levels(&workspace.root, Some(Level::Read), [&*format!("{search} {exclusions}")]);
    }
}

#[test]
fn a_file_named_like_an_exclusion_is_noticed() {
    let workspace = Workspace::with(&["a.key"]);
    check_levels(&workspace.root, Some(Level::Read), ["grep -r a . --exclude=*.key"]);
    workspace.add("--exclude=b.key");
    check_levels(&workspace.root, None, ["grep -r a . --exclude=*.key"]);
}

#[test]
fn your_own_searching_program_is_held_to_the_same() {
    let Workspace { root, .. } = &workspace();
    let program = Program::new("frob", Level::Read).unwrap().operands(["tree*"]).unwrap();
    let shell = ShellClassifier::new(&Settings::default().program(program));
    let allowed =
        ["frob src", "frob svc", "frob"].map(|it| shell.judge(it, root, root).is_allowed());
    assert_eq!(allowed, [true, false, false]);
}

#[test]
fn a_search_tool_is_judged_by_its_own_ignore_rules() {
    let Workspace { root, .. } = &workspace();
    let call = || FileRequest::new("tool", root);
    for (request, expected) in [
        (call().search(".", None), false),
        (call().search(".", Some("!*.key")), false),
        (call().search(".", Some("*.py")), true),
        (call().search("src", None), true),
        (call().ripgrep(".", None, None), false),
        (call().ripgrep(".", Some("!*.key"), None), true),
        (call().ripgrep(".", Some("* !*.key"), None), false),
        (call().ripgrep(".", Some("*.py,*.{go,md}"), None), true),
        (call().ripgrep(".", Some("src/**"), None), true),
        (call().ripgrep("svc", Some("keys/**"), None), false),
        (call().ripgrep(".", None, Some("py")), true),
        (call().ripgrep(".", None, Some("no-such-type")), false),
        (call().list(".", Some("**/*")), true),
    ] {
        let judgement =
            FileClassifier::new(&Settings::default()).judge(&build(request.clone()), root);
        assert_eq!(judgement.is_allowed(), expected, "{request:?}");
    }
}

#[test]
fn no_allow_rule_lets_a_search_reach_a_protected_file() {
    let (Workspace { root, .. }, settings) = (&workspace(), Settings::default());
    let access = Access::draft("1").default_level(AccessLevel::Allow);
    let access = access.rules(ProtectedRules::new(&settings)).build().unwrap();
    let allows = |request| matches!(access.authorize(&request), AccessDecision::Allow(_));
    for text in ["grep -r a .", "grep -r --frob a", "sudo rg a", "ag a svc", "git show --frob"] {
        assert!(!allows(command(&settings, text, root)), "{text}");
    }
    for text in ["grep -r a src", "grep --frob a .", "ls | rg --frob a", "git log --frob"] {
        assert!(allows(command(&settings, text, root)), "{text}");
    }
    assert!(!allows(build(FileRequest::new("tool", root).ripgrep("svc", None, None))));
}

#[tokio::test]
async fn a_protected_file_that_appears_makes_a_search_stale() {
    for (change, holds) in [("src/deep/.env", false), ("src/deep/b.py", true)] {
        let (workspace, settings) = (workspace(), Settings::default());
        let subject =
            subject(command(&settings, "grep -r a src", &workspace.root), &workspace.root);
        let (_, seen) = review(&ShellClassifier::new(&settings), &subject).await;
        workspace.add(change);
        assert_eq!(still_holds(&subject, &seen).await, holds, "{change}");
    }
}

#[tokio::test]
async fn evidence_that_protects_less_approves_no_search() {
    let (Workspace { root, .. }, settings) = (&workspace(), Settings::default());
    let (shell, subject) =
        (ShellClassifier::new(&settings), subject(command(&settings, "grep -r a", root), root));
    let bundle = workspace_evidence(&Settings::default().protected_files(ProtectedFiles::none()));
    let scope = EvidenceScope::of(subject.context());
    let evidence = Evidence::new(&bundle, &shell.descriptor(), scope, EvidenceLimits::default());
    assert!(shell.classify(&subject, &evidence).await.is_err());
}
