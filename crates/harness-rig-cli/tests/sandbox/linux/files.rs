//! What a confined command can read and write.

use super::machine::{Machine, SECRET};

tests!(
    the_workspace_is_written_only_above_level_read,
    git_and_settings_are_read_and_not_changed,
    secrets_are_hidden,
    no_link_or_rename_reaches_a_secret,
    our_own_files_are_hidden_wherever_they_are,
    toolchains_are_read_without_their_credentials,
    the_temporary_folder_is_shared,
    paths_under_rules_are_hidden_or_frozen,
    the_table_adds_folders_and_variables,
    a_linked_worktree_has_its_repository_and_no_more,
    other_worktrees_and_folders_are_held_as_the_workspace_is,
);

const LEVELS: [&str; 3] = ["read", "edit", "build"];

fn the_workspace_is_written_only_above_level_read(machine: &Machine) {
    assert_eq!(machine.assert_can("read", "cat src/notes.txt"), "old");
    machine.assert_cannot(
        "read",
        &["echo new > src/notes.txt", "touch a", "rm src/notes.txt", "chmod +x src/notes.txt"],
    );
    for level in ["edit", "build"] {
        machine
            .assert_can(level, "echo $RANDOM > a; mkdir b; mv a b/; mv b/a src/notes.txt; rmdir b");
        machine.assert_cannot(
            level,
            &["touch ../../elsewhere/a", "test -w /usr", "test -w /etc", "test -w /"],
        );
        machine.assert_can(level, "touch ~/a ~/.bashrc");
    }
    machine.sh("test $(cat src/notes.txt) != old; test ! -e ~/a; test ! -e ~/.bashrc");
}

fn git_and_settings_are_read_and_not_changed(machine: &Machine) {
    machine.sh("mkdir -p src/.vscode hooks; echo {} > src/.vscode/tasks.json; echo a > shared; ln -s shared .nvmrc
        git config core.hooksPath hooks; ln .mcp.json twin");
    let state = "cat .git/config .mcp.json .nvmrc src/.vscode/*; ls hooks .git .git/hooks; git log --oneline";
    let before = machine.sh(state);
    for level in LEVELS {
        assert_eq!(machine.assert_can(level, state), before);
        machine.assert_cannot(
            level,
            &[
                "echo a >> .git/config",
                "touch .git/commondir",
                "git commit --allow-empty -m a",
                "mv .git old",
                "touch hooks/pre-commit",
                "echo a > .mcp.json",
                "echo a > twin",
                "rm .mcp.json",
                "touch a && mv a .mcp.json",
                "ln .mcp.json b",
                "echo b > .nvmrc",
                "echo b > shared",
                "touch src/.vscode/new",
                "mv src moved",
                "mkdir -p .claude && touch .claude/settings.json",
                "echo a >> /proc/self/root/$PWD/.mcp.json",
                "umount .git",
                "mount -o remount,rw .git",
                "unshare -Urm sh -c 'umount .git && touch .git/a'",
            ],
        );
    }
    machine.assert_can("edit", "rm .nvmrc; echo planted > .nvmrc");
    assert_eq!(machine.sh(state), before);
}

fn secrets_are_hidden(machine: &Machine) {
    machine.sh(r#"mkdir -p ~/.ssh src/secrets; for file in ~/.ssh/id_rsa ~/diary src/secrets/a src/server.key ../../elsewhere/a
        do echo $SECRET > $file; done; git remote add origin https://me:$SECRET@example.com/a"#);
    machine.assert_hidden(&[
        "cat .env",
        "grep -r dummy .",
        "cat src/secrets/a",
        "cat src/server.key",
        "git remote -v",
        "cat ~/.ssh/id_rsa",
        "cat ../diary",
        "cat ../../elsewhere/a",
        "env",
        "cat /proc/self/environ",
    ]);
    machine.assert_cannot("edit", &["echo a > .env", "rm .env", "touch src/secrets/b"]);
    assert!(machine.sh("cat .env").contains(SECRET));
}

fn no_link_or_rename_reaches_a_secret(machine: &Machine) {
    machine.sh("echo $SECRET > ~/diary; ln -s ~/diary out; ln -s .env soft; ln .env hard
        mkdir a b; echo $SECRET > a/real; ln -s real a/.env.local; echo $SECRET > b/.env");
    machine.assert_hidden(&[
        "cat out",
        "cat soft",
        "cat hard",
        "cat a/real",
        "cat /proc/self/cwd/.env",
        "(cat /proc/$$/root/$PWD/.env)",
        "ln .env new; cat new",
        "mv .env moved; cat moved",
    ]);
    // The next command would no longer know it by its name.
    machine.confined("edit", "mv b c; mv b/.env b/plain; rm a/.env.local");
    machine.assert_hidden(&["cat b/.env b/plain c/.env", "cat a/real"]);
    let inherited = machine
        .command("exec 7< ~/diary; confine read 'cat <&7; cat /proc/*/fd/7; echo ran'")
        .output();
    assert_eq!(inherited.unwrap().stdout, b"ran\n");
}

fn our_own_files_are_hidden_wherever_they_are(machine: &Machine) {
    machine.configure("# $SECRET\nstore.path = '$TMPDIR/records/store.db'");
    machine.sh("mkdir $TMPDIR/records; echo $SECRET > $TMPDIR/records/store.db");
    machine.assert_hidden(&["cat ~/.config/harness-rig/*", "cat $TMPDIR/records/*"]);
    machine.assert_cannot(
        "edit",
        &["touch $TMPDIR/records/store.db-wal", "mv $TMPDIR/records $TMPDIR/a"],
    );

    let script = "cat own.conf; echo level > own.conf || echo kept";
    let run = format!(
        "echo \\# $SECRET > own.conf; harness-rig confine --config own.conf --level edit -- sh -c '{script}'"
    );
    assert_eq!(machine.sh(&run), "kept");
    machine.configure("store.path = '$PWD/store.db'");
    assert!(
        machine.sh("confine edit 'touch ran' 2>&1 || test ! -e ran").contains("one of its own")
    );
}

fn toolchains_are_read_without_their_credentials(machine: &Machine) {
    machine.sh(r#"mkdir -p ~/.cargo/{bin,registry} ~/.m2/repository; echo cached > ~/.cargo/registry/a
        printf '#!/bin/sh\necho tool' > ~/.cargo/bin/tool; chmod +x ~/.cargo/bin/tool
        echo "token = '$SECRET'" | tee ~/.cargo/{credentials,config}.toml ~/.npmrc ~/.m2/settings.xml"#);
    machine.assert_hidden(&[
        "cat ~/.cargo/credentials.toml",
        "cat ~/.cargo/config.toml",
        "cat ~/.npmrc",
        "cat ~/.m2/*",
    ]);
    for level in LEVELS {
        let output = machine
            .assert_can(level, "~/.cargo/bin/tool; cat ~/.cargo/registry/a; test -r /usr/bin/env");
        assert_eq!(output, "tool\ncached");
        machine.assert_cannot(level, &["echo a > ~/.cargo/bin/tool", "touch ~/.cargo/registry/b"]);
    }
}

fn the_temporary_folder_is_shared(machine: &Machine) {
    for level in LEVELS {
        machine.sh("echo in > $TMPDIR/a");
        let file = machine.assert_can(level, "echo out >> $TMPDIR/a; mktemp -p /tmp");
        assert_eq!(machine.sh(&format!("rm {file}; cat $TMPDIR/a")), "in\nout");
    }
}

fn paths_under_rules_are_hidden_or_frozen(machine: &Machine) {
    machine.configure(
        "access.read_folders = { hr = 'deny' }
        [rules]
        read = { deny = ['payroll', '$TMPDIR/private'], ask = ['*.csv'] }
        write = { deny = ['*.lock'], ask = ['migrations'] }",
    );
    machine.sh("mkdir Payroll hr migrations $TMPDIR/private; touch a.lock
        echo $SECRET | tee Payroll/a hr/a src/a.csv $TMPDIR/private/a");
    machine.assert_hidden(&["cat Payroll/a", "cat hr/a", "cat src/a.csv", "cat $TMPDIR/private/a"]);
    machine.assert_cannot(
        "edit",
        &["echo a > a.lock", "touch migrations/a", "mv migrations a", "mv hr a"],
    );
    machine.assert_can("edit", "touch new.lock");
    machine.sh("test ! -e new.lock");
}

fn the_table_adds_folders_and_variables(machine: &Machine) {
    machine.sh("mkdir ~/lib ~/out; echo code > ~/lib/a; cp .env ~/lib");
    machine
        .configure("[sandbox]\nreadable = ['~/lib']\nwritable = ['~/out']\nvariables = ['MINE']");
    assert_eq!(
        machine.sh(
            "MINE=1 OTHER=2 confine edit 'echo $MINE$OTHER > ~/out/a; cat ~/lib/a'; cat ~/out/a"
        ),
        "code\n1"
    );
    machine.assert_cannot("edit", &["touch ~/lib/b"]);
    machine.assert_cannot("read", &["touch ~/out/b"]);
    machine.assert_hidden(&["cat ~/lib/.env"]);
}

fn a_linked_worktree_has_its_repository_and_no_more(machine: &Machine) {
    machine.sh("mkdir ~/moved; mv .git .env .mcp.json src ~/moved; git -C ~/moved worktree add -q -b side ~/app
        cp ~/moved/.env .; echo new > src/notes.txt");
    let state = "git status --short --branch; git diff; git log --oneline";
    for level in LEVELS {
        assert_eq!(machine.assert_can(level, state), machine.sh(state));
        machine.assert_cannot(
            level,
            &[
                "echo a > .git",
                "rm .git",
                "git add src",
                "git branch other",
                "touch ~/moved/.git/hooks/a",
                "touch ~/moved/.git/worktrees/app/config.worktree",
                "cat ~/moved/src/notes.txt",
                "echo a > .mcp.json",
            ],
        );
    }
    machine.assert_hidden(&["cat .env", "cat ~/moved/.env"]);
    machine.assert_can("edit", "touch a");
    machine.assert_cannot("read", &["touch b"]);
}

fn other_worktrees_and_folders_are_held_as_the_workspace_is(machine: &Machine) {
    machine.sh("git worktree add -q ~/second; git worktree add -q .claude/worktrees/fix
        git config core.hooksPath hooks; git init -q ~/lib; git -C ~/lib config core.hooksPath hooks");
    machine.configure("folders = ['~/lib']\nrules.read.deny = ['payroll/june.csv']");
    for tree in ["~/second", ".claude/worktrees/fix", "~/lib"] {
        let there = |script: &str| format!("cd {tree} && {script}");
        machine.sh(&there(
            "mkdir hooks payroll; echo $SECRET | tee .env payroll/june.csv; echo {} > .mcp.json",
        ));
        machine.assert_can("edit", &there("touch a; git status"));
        machine.assert_cannot("read", &[&there("touch b")]);
        let frozen = [
            "echo a > .mcp.json",
            "touch hooks/pre-commit",
            "mv .git a.git",
            "mkdir -p .claude; touch .claude/a",
        ];
        frozen.iter().for_each(|script| machine.assert_cannot("edit", &[&there(script)]));
        machine.assert_hidden(&[&there("cat .env"), &there("cat payroll/june.csv")]);
    }
    machine.assert_cannot("edit", &["touch .claude/settings.json", "mkdir .claude/worktrees/new"]);
}
