//! What each extra approves, and where it ends.

use std::fs;
use std::os::unix::net::UnixListener;

use harness_classifiers::{Extra, FileClassifier, FileRequest, Level, Settings, ShellClassifier};

use crate::support::{Workspace, build};

/// Each of `allowed` needs the extra, and none of `refused` is approved with it.
#[track_caller]
fn check(settings: Settings, extra: Extra, root: &str, allowed: &[&str], refused: &[&str]) {
    let (without, with) =
        (ShellClassifier::new(&settings), ShellClassifier::new(&settings.extra(extra)));
    for command in allowed {
        let judgement = with.judge(command, root, root);
        assert!(judgement.is_allowed(), "{command}: {}", judgement.rationale());
        assert!(!without.judge(command, root, root).is_allowed(), "{command}");
    }
    for command in refused {
        assert!(!with.judge(command, root, root).is_allowed(), "{command}");
    }
}

#[track_caller]
fn check_commit(workspace: &Workspace, allowed: &[&str], refused: &[&str]) {
    check(Settings::new(Level::Build), Extra::Commit, &workspace.root, allowed, refused);
}

#[track_caller]
fn check_fetch(workspace: &Workspace, allowed: &[&str], refused: &[&str]) {
    check(Settings::default(), Extra::Fetch, &workspace.root, allowed, refused);
}

fn with_remote() -> Workspace {
    let workspace = Workspace::committed(&["src/a.rs", ".env", ".mcp.json"]);
    workspace.git(&["remote", "add", "origin", "https://git.example/shop.git"]);
    workspace
}

#[test]
fn scratch_is_the_users_own_plain_files_and_no_way_out() {
    let (workspace, scratch) =
        (Workspace::with(&["a", "back -> /tmp"]), Workspace::with(&["a", "plain/b", "keys/a.pem"]));
    scratch.add(&format!("linked/out -> {}/../outside/secret.txt", workspace.root));
    fs::hard_link(workspace.path("../outside/secret.txt"), scratch.path("twin")).unwrap();
    fs::create_dir(scratch.path("agent")).unwrap();
    let _socket = UnixListener::bind(scratch.path("agent/socket")).unwrap();
    let temporary = std::env::temp_dir();
    let spelt = |all: &[&str]| -> Vec<String> {
        all.iter()
            .map(|it| it.replace('@', &scratch.root).replace('%', temporary.to_str().unwrap()))
            .collect()
    };
    let allowed = spelt(&[
        "cat a > @/new && wc -l @/new",
        "cp a @/plain/",
        "grep -r b @/plain",
        "rm -f @/a @/missing",
        "rm -rf @/plain",
        "rm @/plain/*",
        "ls %",
        "mktemp -d",
        "cargo test > @/log",
    ]);
    let refused = spelt(&[
        "cat @/linked/out",
        "echo a > @/linked/out",
        "grep -R a @/linked",
        "cat @/twin",
        "cat @/agent/socket",
        "rm -r @/agent",
        "rm -r @/keys",
        "cat @/keys/a.pem",
        "cat %/../etc/hostname",
        "rm -rf %",
        "rm -rf %/*",
        "grep -r a %",
        "rm a",
        "rm @/a a",
        "cat ../outside/secret.txt",
        "bash @/a",
        "@/a",
        "pytest @/a",
        "make -C @ test",
        "cd @ && make test",
        "git -C @ status",
        "echo a > @/.git/config",
    ]);
    let [allowed, refused] =
        [&allowed, &refused].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
    check(Settings::new(Level::Build), Extra::Scratch, &workspace.root, &allowed, &refused);
    check(Settings::default(), Extra::Scratch, &workspace.root, &[], &allowed);

    let files = FileClassifier::new(&Settings::new(Level::Edit).extra(Extra::Scratch));
    let writes = |name| {
        let request = FileRequest::new("write", &scratch.root).write(name);
        files.judge(&build(request), &workspace.root).is_allowed()
    };
    assert!(writes("new") && !writes("linked/out"));

    // Only root can give a file away.
    if std::os::unix::fs::chown(scratch.path("plain"), Some(65533), None).is_ok() {
        let theirs = spelt(&["cat @/plain/b"]);
        check(Settings::new(Level::Edit), Extra::Scratch, &workspace.root, &[], &[&theirs[0]]);
    }
}

#[test]
fn commit_records_work_and_loses_none() {
    let allowed = [
        "git add -A && git commit -m \"$(cat <<'EOF'\nIt's done (at last)\nEOF\n)\" && git log -1",
        "git commit -qam 'a' -m 'b'",
        "git commit -F - <<'EOF'\na\nEOF",
        "cd src && git add . && git status",
        "git switch -c fix/a",
        "git checkout -b fix",
        "git branch fix HEAD~",
        "git stash",
        "git stash push -u -m a -- src",
    ];
    let refused = [
        "git commit --amend -m a",
        "git commit -nm a",
        "git commit --no-verify -m a",
        "git -c core.hooksPath=/dev/null commit -m a",
        "git commit",
        "git commit -F .env",
        "git commit -m \"$(cat src/a.rs)\"",
        "git add -f .env",
        "git add .env",
        "git add ../outside",
        "git checkout -- src/a.rs",
        "git checkout -B main",
        "git switch -c fix --discard-changes",
        "git switch -c fix other",
        "git branch -f main HEAD~",
        "git branch -D fix",
        "git stash pop",
        "git stash drop",
        "git stash --all",
        "git stash && cat src/a.rs",
        "git commit -m a && git push",
        "cargo test && git commit -m a",
        "git commit -m a; frob",
        "echo > .gitignore && git add -A",
        "npx git commit -m a",
    ];
    let workspace = with_remote();
    check_commit(&workspace, &allowed, &refused);
    check(Settings::new(Level::Edit), Extra::Commit, &workspace.root, &[], &allowed);
}

#[test]
fn commit_takes_in_no_protected_file() {
    let workspace = with_remote();
    workspace.add("certs/server.key");
    let broad = [
        "git add -A",
        "git add .",
        "git add certs",
        "git add c*",
        "cd src && git add -A",
        "git stash -u",
    ];
    check_commit(
        &workspace,
        &["git add src", "git add -u", "git commit -am a", "git stash"],
        &broad,
    );
    workspace.git(&["add", "certs"]);
    check_commit(&workspace, &["git add src"], &["git commit -m a", "git stash"]);
    workspace.commit();
    workspace.write("certs/server.key", "changed");
    check_commit(
        &workspace,
        &["git commit -m a", "git commit -m a src"],
        &["git commit -am a", "git add -u"],
    );
}

#[test]
fn a_stash_does_not_undo_settings() {
    let workspace = with_remote();
    workspace.write(".mcp.json", "{}");
    check_commit(&workspace, &["git stash push src", "git commit -am a"], &["git stash"]);
}

#[test]
fn git_and_gh_stay_in_the_workspaces_own_repository() {
    let workspace = with_remote();
    workspace.git(&["init", "--quiet", "vendor/lib"]);
    workspace.git(&["worktree", "add", "--quiet", "../second"]);
    check_commit(&workspace, &["git -C ../second commit -m a"], &["git -C vendor/lib commit -m a"]);
    check_fetch(&workspace, &["cd src && gh pr list"], &["cd vendor/lib && gh pr list"]);
}

#[test]
fn under_a_sandbox_no_hook_runs() {
    let workspace = with_remote();
    let confining = || Settings::new(Level::Build).confining(&[], &[]);
    check(confining(), Extra::Commit, &workspace.root, &["git commit -m a"], &[]);
    workspace.add("tools/hooks/commit-msg");
    workspace.git(&["config", "core.hooksPath", "tools/hooks"]);
    check(confining(), Extra::Commit, &workspace.root, &["git add src"], &["git commit -m a"]);
    check_commit(&workspace, &["git commit -m a"], &[]);
    workspace.add("tools/hooks/reference-transaction");
    check(confining(), Extra::Commit, &workspace.root, &[], &["git switch -c a", "git stash"]);
    check_fetch(&workspace, &["gh pr list"], &["git fetch"]);
}

#[test]
fn fetch_only_reads_and_only_from_the_usual_hosts() {
    let allowed = [
        "git fetch",
        "git fetch --prune origin main && git log --oneline origin/main",
        "gh pr view https://github.com/acme/shop/pull/1 --json title --jq .title",
        "gh pr diff 12 -R acme/shop | head",
        "gh issue list --state open --limit 5",
        "gh pr checks",
        "gh api 'repos/{owner}/{repo}/pulls/1/comments?per_page=5' --paginate",
        "gh api -X GET /search/issues -f q=a -H 'Accept: application/json'",
    ];
    let refused = [
        "git fetch upstream",
        "git fetch src",
        "git fetch git@elsewhere.example:a.git",
        "git fetch origin main:main",
        "git fetch --upload-pack=./a origin",
        "git pull",
        "gh pr view https://elsewhere.example/a/b/pull/1",
        "gh pr view 1 -R elsewhere.example/a/b",
        "gh repo view elsewhere.example/a/b",
        "GH_HOST=elsewhere.example gh pr list",
        "gh api --hostname elsewhere.example user",
        "gh api https://elsewhere.example/a",
        "gh api //elsewhere.example/a",
        "gh api -X DELETE repos/a/b",
        "gh api -X GET -X DELETE repos/a/b",
        "gh api user -H 'X-HTTP-Method-Override: DELETE'",
        "gh api -X GET user -F a=@.env",
        "gh api user --input src/a.rs",
        "gh api graphql",
        "gh api repos/a/b/contents/.env",
        "gh api repos/a/b/contents/%2Eenv",
        "gh pr list --json title --jq env.GH_TOKEN",
        "gh pr list --search \"a $(cat src/a.rs)\"",
        "gh pr view 1 --web",
        "gh pr checkout 1",
        "gh auth status --show-token",
    ];
    let workspace = with_remote();
    check_fetch(&workspace, &allowed, &refused);
    workspace.git(&["config", "remote.origin.uploadpack", "./a"]);
    check_fetch(&workspace, &[], &["git fetch origin"]);
}
