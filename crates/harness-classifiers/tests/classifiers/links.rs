use harness_classifiers::{Level, Settings, ShellClassifier};

use crate::support::{Workspace, check_levels, command, review, still_holds, subject};

fn workspace() -> Workspace {
    Workspace::with(&[
        ".env",
        ".git/HEAD",
        "src/a.rs",
        "src/deep/b.rs",
        "certs/tls.key",
        "flags/-delete",
        "bare/HEAD",
        "bare/refs/a",
        "node_modules/.bin/tsc -> ../../src/a.rs",
        "inner -> src/deep",
        "absolute -> $ROOT/src",
        "notes -> .env",
        "hooks -> .git/hooks",
        "out -> ../outside",
        "dangling -> ../outside/new",
        "loop -> loop",
        "docs/a.md",
        "docs/b.txt -> ../../outside/secret.txt",
        "via -> .envrc",
        ".envrc -> src/a.rs",
        "nested/deep/c.md -> ../../.env",
        "copy/a.rs -> ../../outside/secret.txt",
    ])
}

#[test]
fn links_and_globs_that_stay_inside_are_allowed() {
    let workspace = workspace();
    let reads = [
        "cat inner/b.rs absolute/a.rs inner/../a.rs",
        "cat docs/*.md src/**/*.rs",
        "ls certs/*",
        "grep -R x src",
        "grep -r x docs",
        "cd inner && ls",
        "cat flags/*",
        "git -C src status",
    ];
    check_levels(&workspace.root, Some(Level::Read), reads);
    check_levels(&workspace.root, Some(Level::Edit), ["touch inner/new/c.rs", "cp src/a.rs docs"]);
    check_levels(&workspace.root, Some(Level::Build), ["npx tsc --noEmit"]);
}

#[test]
fn links_and_globs_that_reach_further_need_a_person() {
    let workspace = workspace();
    std::fs::hard_link(workspace.path("../outside/secret.txt"), workspace.path("shared")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(workspace.path("socket")).unwrap();
    let commands = [
        "cat out/secret.txt",
        "ls out",
        "cd out && ls",
        "cat out/../ws/src/a.rs",
        "cat loop",
        "mkdir new && cat new/../out/secret.txt",
        "cat notes",
        "cat via",
        "wc < notes",
        "cat docs/*",
        "cat docs/{a.md,b.txt}",
        "cat ./{src,docs}/*",
        "cat d?cs/b.txt",
        "cat certs/*",
        "cat nested/**/*.md",
        "cat */secret.txt",
        "grep -R x docs",
        "grep -R x nested",
        "rg -L x docs",
        "diff docs src",
        "find -L docs",
        "cd inner && cd .. && ls",
        "cd flags && find *",
        "cat socket",
        "echo > dangling",
        "gofmt -w docs",
        "gofmt docs",
        "touch hooks/pre-commit",
        "echo > shared",
        "cp src/a.rs copy",
        "git -C bare log",
        "cd bare/refs && git status",
        "npx eslint",
    ];
    check_levels(&workspace.root, None, commands);
}

#[test]
fn the_root_may_itself_be_a_link() {
    let workspace = workspace();
    workspace.add("../alias -> ws");
    let alias = workspace.root.replace("/ws", "/alias");
    check_levels(&alias, Some(Level::Read), ["cat src/a.rs absolute/a.rs"]);
    check_levels(&alias, None, ["cat out/secret.txt", "cat notes"]);
}

#[tokio::test]
async fn a_change_after_the_review_makes_it_stale() {
    for (text, change, holds) in [
        ("cat src/a.rs", "src/a.rs -> ../../outside/secret.txt", false),
        ("cat inner/b.rs", "inner -> ../outside", false),
        ("cat new.txt", "new.txt -> .env", false),
        ("cat src/*", "src/tls.key", false),
        ("grep -R x src", "src/deep/c -> ../../.env", false),
        ("cat src/a.rs", "src/other.rs", true),
    ] {
        let (workspace, settings) = (workspace(), Settings::default());
        let subject = subject(command(&settings, text, &workspace.root), &workspace.root);
        let (assessment, seen) = review(&ShellClassifier::new(&settings), &subject).await;
        assert_eq!(assessment.rationale(), "It only reads inside the workspace.");
        assert!(still_holds(&subject, &seen).await, "{text}");
        workspace.add(change);
        assert_eq!(still_holds(&subject, &seen).await, holds, "{text}");
    }
}

#[tokio::test]
async fn a_review_explains_itself_where_evidence_could_have_been_refused() {
    let (workspace, settings) = (workspace(), Settings::default());
    let many = |count| (0..count).fold("cat".to_owned(), |text, n| format!("{text} f{n}"));
    for (text, rationale) in [
        ("cat out/secret.txt".to_owned(), "`out/secret.txt` leads outside the workspace."),
        ("cat notes".to_owned(), "`notes` reaches a protected file."),
        (many(1000), "It only reads inside the workspace."),
    ] {
        let subject = subject(command(&settings, &text, &workspace.root), &workspace.root);
        assert_eq!(
            review(&ShellClassifier::new(&settings), &subject).await.0.rationale(),
            rationale
        );
    }
}

#[test]
fn a_path_may_enter_the_root_through_a_link() {
    let workspace = workspace();
    workspace.add("../alias -> ws");
    let alias = workspace.root.replace("/ws", "/alias");
    check_levels(&workspace.root, Some(Level::Read), [&*format!("cd {alias}/src && cat *.rs")]);
    let further = [&*format!("cat {alias}/notes"), &format!("cat {alias}/../outside/secret.txt")];
    check_levels(&workspace.root, None, further.into_iter().chain(["cat /proc/self/cwd/a"]));
}
