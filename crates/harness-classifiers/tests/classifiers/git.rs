use harness_classifiers::{Level, Settings, ShellClassifier};

use crate::support::{Workspace, check_levels};

const READ: Option<Level> = Some(Level::Read);

fn rationale(workspace: &Workspace, command: &str) -> String {
    let shell = ShellClassifier::new(&Settings::default());
    shell.judge(command, &workspace.root, &workspace.root).rationale()
}

#[test]
fn a_repository_that_names_a_program_needs_a_person() {
    let workspace = Workspace::committed(&["src/a.py"]);
    for (key, value) in [
        ("core.fsmonitor", "./watch.sh"),
        ("core.pager", "./page.sh"),
        ("diff.external", "./compare.sh"),
        ("diff.Py.textconv", "python3"),
        ("diff.py.command", "true"),
        ("filter.a.clean", "./clean.sh"),
        ("filter.lfs.process", "./git-lfs filter-process"),
        ("lfs.extension.a.clean", "./clean.sh"),
        ("gpg.program", "./sign.sh"),
        ("gpg.ssh.program", "./sign.sh"),
        ("include.path", "../src/settings"),
    ] {
        workspace.git(&["config", key, value]);
        check_levels(&workspace.root, None, ["git status", "cd src && git diff", "git log -1"]);
        check_levels(&workspace.root, READ, ["git --version", "ls"]);
        assert!(rationale(&workspace, "git status").starts_with(&format!("`{key}` ")), "{key}");
        workspace.git(&["config", "--unset", key]);
    }
}

#[test]
fn usual_settings_cost_no_prompt() {
    let workspace = Workspace::committed(&["src/a.py"]);
    for (key, value) in [
        ("core.fsmonitor", "true"),
        ("core.hooksPath", ".husky/_"),
        ("core.sshCommand", "ssh -i ~/.ssh/work"),
        ("filter.lfs.clean", "git-lfs clean -- %f"),
        ("filter.lfs.smudge", "git-lfs smudge -- %f"),
        ("filter.lfs.process", "git-lfs filter-process"),
        ("filter.lfs.required", "true"),
        ("merge.ours.driver", "true"),
        ("include.path", "../.gitconfig"),
        ("remote.origin.url", "git@example.com:shop.git"),
    ] {
        workspace.git(&["config", key, value]);
    }
    let commands =
        ["git status", "git diff", "git remote -v", "git config --local -l", "grep -r a"];
    check_levels(&workspace.root, READ, commands);
}

#[test]
fn a_program_is_found_wherever_git_would_find_it() {
    let plants: [fn(&Workspace); 5] = [
        |it| {
            it.write(".git/more", "[diff]\n\texternal = ./a.sh\n");
            it.git(&["config", "includeIf.onbranch:main.path", "more"]);
        },
        |it| {
            it.git(&["config", "extensions.worktreeConfig", "true"]);
            it.git(&["config", "--worktree", "core.fsmonitor", "./a.sh"]);
        },
        |it| it.add(".git/hooks/post-index-change"),
        |it| {
            it.git(&["config", "remote.origin.promisor", "true"]);
            it.git(&["config", "remote.origin.uploadpack", "./a.sh"]);
        },
        |it| {
            it.git(&["clone", "--quiet", ".", "lib"]);
            it.commit();
            it.git(&["-C", "lib", "config", "core.fsmonitor", "./a.sh"]);
        },
    ];
    for plant in plants {
        let workspace = Workspace::committed(&["src/a.py"]);
        plant(&workspace);
        check_levels(&workspace.root, None, ["git status"]);
        check_levels(&format!("{}/src", workspace.root), None, ["git status"]);
    }
}

#[test]
fn a_patch_or_grep_that_could_include_a_tracked_protected_file_needs_a_person() {
    let workspace = Workspace::committed(&["src/a.py", "svc/server.key"]);
    workspace.write("src/a.py", "changed");
    workspace.commit();
    let blob = workspace.git(&["rev-parse", "HEAD:svc/server.key"]);
    let by_id = ["git show", "git show --stat", "git cat-file -p", "git cat-file blob"];
    let by_id = by_id.map(|command| format!("{command} {blob}"));
    check_levels(&workspace.root, None, by_id.iter().map(String::as_str));
    let reaching = [
        "git grep a",
        "git grep -l a HEAD~1",
        "git grep a -- 's*'",
        "git diff",
        "git diff HEAD -- svc",
        "git diff s?c",
        "cd src && git diff -- ':!*.md'",
        "git status -v",
        "git log -p",
        "git log -p -2",
        "git log -p -1 --reverse --skip=1",
        "git log --oneline -Sa",
        "git log -p --all -- svc",
        "git show HEAD~1",
        "git show -2",
        "git diff-tree -p --root HEAD~1",
        "mkdir new && cd new && git diff -- ../svc",
    ];
    check_levels(&workspace.root, None, reaching);
    // Here `src` is a flag's value, and narrows nothing.
    let valued = "date diff-algorithm diff-filter diff-merges dst-prefix exclude inter-hunk-context \
        since src-prefix stat-width word-diff-regex";
    let valued = Vec::from_iter(valued.split(' ').map(|flag| format!("git log -p --{flag} src")));
    check_levels(&workspace.root, None, valued.iter().map(String::as_str));
    let passing = [
        "git log -p --date short src",
        "git grep a src",
        "git grep a HEAD -- '*.py'",
        "cd src && git grep a",
        "git diff src",
        "git diff -- . ':!*.key'",
        "git diff --stat",
        "git diff --cached",
        "git diff HEAD~1 HEAD",
        "git diff HEAD~1..HEAD",
        "git status",
        "git log --stat",
        "git log -p -1",
        "git log -p --follow -- src/a.py",
        "git log -p --all -- src",
        "git show",
        "git show --stat HEAD~1",
        "git show HEAD~1:src/a.py",
        "git cat-file -p HEAD",
    ];
    check_levels(&workspace.root, READ, passing);
}

#[test]
fn a_protected_file_counts_wherever_git_keeps_it() {
    type Plant = fn(&Workspace);
    let cases: [(Plant, &[&str]); 5] = [
        (|it| drop(it.git(&["add", "a.key"])), &["git diff --cached", "git diff HEAD"]),
        (|_| (), &["git grep --untracked a"]),
        (|it| drop(it.git(&["stash", "-u"])), &["git stash show -p", "git log -p --all"]),
        (
            |it| {
                it.commit();
                it.git(&["rm", "--quiet", "a.key"]);
                it.commit();
            },
            &["git log -p", "git show", "git diff HEAD~1", "git grep a HEAD~1"],
        ),
        (
            |it| {
                it.commit();
                it.git(&["reset", "--quiet", "--hard", "HEAD~1"]);
            },
            &["git log -g -p", "git reflog show -p", "git show 'HEAD@{1}'"],
        ),
    ];
    for (plant, commands) in cases {
        let workspace = Workspace::committed(&["src/a.py"]);
        workspace.add("a.key");
        plant(&workspace);
        check_levels(&workspace.root, None, commands.iter().copied());
        check_levels(&workspace.root, READ, ["git log --oneline", "git diff -- src"]);
    }
}

#[test]
fn outside_a_repository_git_diff_reads_folders() {
    let workspace = Workspace::with(&["a/.env", "b/c", "d/c"]);
    check_levels(&workspace.root, None, ["git diff a b"]);
    check_levels(&workspace.root, READ, ["git diff b d"]);
}

#[test]
fn settings_are_protected_while_they_hold_a_secret() {
    let workspace = Workspace::committed(&["src/a.py"]);
    workspace.git(&["remote", "add", "origin", "https://dev:dummy-41@git.example/a.git"]);
    let showing = [
        "git remote -v",
        "git remote get-url origin",
        "git config remote.origin.url",
        "git config --get-regexp remote",
        "git config --local -l",
        "cat .git/config",
        "grep -r a .",
    ];
    check_levels(&workspace.root, None, showing);
    check_levels(
        &workspace.root,
        READ,
        ["git remote", "git config core.bare", "git status", "rg a"],
    );
}
