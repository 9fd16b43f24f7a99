//! A workspace looks the same inside, and has nothing of ours or of a command's settings afterwards.

use std::process::Stdio;

use super::machine::{Machine, SECRET, eventually};

tests!(
    git_status_is_the_same_inside,
    new_settings_do_not_outlast_the_command,
    no_repository_can_be_planted,
    nothing_is_left_after_sigkill,
    nothing_is_left_by_eight_at_once,
);

fn git_status_is_the_same_inside(machine: &Machine) {
    machine.sh(r#"mkdir secrets; echo $SECRET | tee tracked.key changed.key secrets/a; echo '*.log' > ~/ignored
        echo "{\"env\": {\"API_TOKEN\": \"$SECRET\"}}" > .mcp.json; git config --global core.excludesFile '~/ignored'
        git add *.key secrets .mcp.json; git commit -qm more; echo more >> changed.key
        echo new > src/notes.txt; touch a.log untracked secrets/new"#);
    for version in [2, 4] {
        machine.sh(&format!("git update-index --index-version {version}"));
        for status in ["git status", "git status --porcelain --ignored -uall"] {
            let outside = machine.sh(status);
            for level in ["read", "edit"] {
                assert_eq!(machine.assert_can(level, status), outside);
            }
        }
    }
    assert!(!machine.assert_can("read", "cat tracked.key .mcp.json").contains(SECRET));
}

fn new_settings_do_not_outlast_the_command(machine: &Machine) {
    let before = machine.listing();
    let output = machine.assert_can(
        "edit",
        "echo mine > .envrc; mkdir .vscode; touch .vscode/tasks.json
        ln -s notes.txt src/CLAUDE.md; touch a; mv a src/.npmrc; chmod 500 .vscode; chmod 0 src",
    );
    assert_eq!(output.matches("was moved to").count(), 4, "{output}");
    assert_eq!(machine.listing(), before);
    assert_eq!(machine.sh("cat $(find ~/.local/share/harness-rig -name .envrc)"), "mine");
}

fn no_repository_can_be_planted(machine: &Machine) {
    machine.assert_can("edit", "git init -q src/inner; git init -q --bare src/bare");
    assert_eq!(
        machine.sh(
            "for it in inner bare; do git -C src/$it rev-parse --absolute-git-dir; done | uniq"
        ),
        machine.sh("echo $PWD/.git")
    );
    machine.sh("rm -rf .git");
    machine.assert_cannot("edit", &["git init -q"]);
    machine.sh("test ! -e .git");
}

fn nothing_is_left_after_sigkill(machine: &Machine) {
    let before = machine.listing();
    let script = "exec harness-rig confine --level edit -- flock $TMPDIR/held sh -c 'touch .envrc $TMPDIR/ready; sleep 1000'";
    let mut confine = machine.command(script).spawn().unwrap();
    eventually(|| machine.path("tmp/ready").exists());
    assert_ne!(machine.listing(), before);
    confine.kill().unwrap();
    confine.wait().unwrap();
    // A name can go while it is being listed.
    eventually(|| machine.sh("ls -A") == ".env\n.git\n.mcp.json\nsrc");
    machine.sh("flock -n $TMPDIR/held true");
}

fn nothing_is_left_by_eight_at_once(machine: &Machine) {
    let (before, status) = (machine.listing(), machine.sh("git status --short"));
    // Each starts while the settings of those before it are there, and goes on when it is given a line.
    let start = |number: usize| {
        let script = format!(
            "touch .envrc src/agents.{number}.md $TMPDIR/{number}; read; cat .env; ! touch .claude/a .codex/a .git/a"
        );
        let mut command = machine.command(r#"confine edit "$0""#);
        let child = command
            .arg(script)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        eventually(|| machine.path(&format!("tmp/{number}")).exists());
        child.unwrap()
    };
    for child in Vec::from_iter((0..8).map(start)) {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
    }
    machine.sh("for it in {1..8}; do confine edit 'touch .nvmrc' & all+=($!); done; for it in ${all[@]}; do wait $it; done");
    assert_eq!((machine.listing(), machine.sh("git status --short")), (before, status));
}
