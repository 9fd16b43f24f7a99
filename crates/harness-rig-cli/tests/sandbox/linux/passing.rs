//! Streams, signals and statuses, and what is said when something is stopped or missing.

use super::machine::{Machine, eventually, text};

tests!(
    streams_arguments_and_the_status_pass_through,
    a_signal_reaches_the_command,
    a_stopped_command_gets_one_line,
    with_no_sandbox_nothing_runs,
);

fn streams_arguments_and_the_status_pass_through(machine: &Machine) {
    let script = r#"printf 'a\0\377' | confine read 'cat; printf "[%s]" "$0" "$@" >&2; exit 7' '' ' b' -- $'\n'"#;
    let output = machine.command(script).output().unwrap();
    let expected: (_, &[u8], &[u8]) = (Some(7), b"a\0\xff", b"[][ b][--][\n]");
    assert_eq!((output.status.code(), &*output.stdout, &*output.stderr), expected);
    assert_eq!(machine.sh("confine read 'echo 1; echo 2 >&2; echo 3' 2>&1"), "1\n2\n3");
    assert_eq!(machine.sh("confine read yes | head -1"), "y");
    assert_eq!(machine.sh("confine read 'kill -KILL $$' || echo $?"), "137");
    assert_eq!(machine.sh("cd src; harness-rig confine --root .. -- cat notes.txt ../.env"), "old");
}

fn a_signal_reaches_the_command(machine: &Machine) {
    for (signal, trap, code) in [("TERM", "exit 5", 5), ("INT", "exit 6", 6), ("HUP", "-", 129)] {
        let script =
            format!("trap '{trap}' {signal}; touch $TMPDIR/{signal}; while sleep 0.05; do :; done");
        let mut command = machine.command(r#"exec harness-rig confine -- bash -c "$0""#);
        let child = command.arg(script).stderr(std::process::Stdio::piped()).spawn().unwrap();
        eventually(|| machine.path(&format!("tmp/{signal}")).exists());
        machine.sh(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait_with_output().unwrap().status.code(), Some(code), "{signal}");
    }
}

fn a_stopped_command_gets_one_line(machine: &Machine) {
    for (script, lines) in [
        ("git commit --allow-empty -m a", 1),
        ("touch .git/a .git/b 2>&1 | tail -2", 1),
        ("rm .mcp.json", 1),
        ("cat ~/diary", 1),
        ("cat $PWD/missing", 0),
        ("echo 1 test failed; false", 0),
        ("echo connection refused, zerofs", 0),
    ] {
        let (_, output) = machine.confined("edit", script);
        assert_eq!(output.matches("`# unconfined`").count(), lines, "{script}\n{output}");
    }
}

fn with_no_sandbox_nothing_runs(machine: &Machine) {
    machine.sh(r#"mkdir ~/refusing ~/none; ln -s /usr/bin/touch ~/none
        printf '#!/bin/sh\necho bwrap: No permissions to create new namespace >&2; exit 1' > ~/refusing/bwrap
        printf '#!/bin/sh\n/usr/bin/touch %s/ran' $PWD > bwrap; chmod +x bwrap ~/refusing/bwrap
        mkdir ~/lib; cp bwrap ~/lib"#);
    machine.configure("folders = ['~/lib']");
    for (path, cause, remedy) in [
        ("~/none", "not on the PATH", "Install bubblewrap"),
        ("$PWD:.:$HOME/lib", "not on the PATH", "Install bubblewrap"),
        ("~/refusing:$PATH", "No permissions to create new namespace", "user namespaces"),
    ] {
        let program = format!("PATH={path} {}", machine.path("harness-rig").display());
        let output = machine
            .command(&format!("{program} confine --level edit -- touch ran"))
            .output()
            .unwrap();
        let said = text(&output);
        assert!(
            output.status.code() == Some(3) && said.contains(cause) && said.contains(remedy),
            "{said}"
        );

        let check = |command| {
            machine.sh(&format!(
            r#"echo '{{"command": "{command}", "workspace_root": "."}}' | {program} check --jsonl --sandbox --level build"#
        ))
        };
        assert!(
            check("touch a").starts_with(r#"{"decision":"allow""#)
                && check("touch a").ends_with("false}")
        );
        assert!(
            ["cargo test", "python3 a.py"]
                .iter()
                .all(|it| check(it).starts_with(r#"{"decision":"ask""#))
        );
    }
    machine.sh("test ! -e ran; test ! -e .claude");
}
