//! A store that is crowded, read-only, broken or on a full disk.

use std::process::Command;
use std::{fs, thread};

use serde_json::json;

use crate::home::{Home, PROGRAM};
use crate::run::{Run, column, lines};

fn call(home: &Home, session: usize) -> serde_json::Value {
    let mut event = home.event("PreToolUse", "Bash", json!({ "command": "ls" }));
    event["session_id"] = session.to_string().into();
    event
}

/// Runs a script in which `rig` is the program, under these options of bubblewrap's.
fn within(home: &Home, mounts: &[&str], script: &str) -> Option<Run> {
    if !Command::new("bwrap")
        .args(["--bind", "/", "/", "true"])
        .status()
        .is_ok_and(|it| it.success())
    {
        eprintln!("skipped: it needs bubblewrap");
        return None;
    }
    let mut command = home.command("bwrap");
    command.args(["--bind", "/", "/", "--dev", "/dev"]).args(mounts).env("PROGRAM", PROGRAM);
    Some(Run::of(
        command.args(["bash", "-c", &format!("rig() {{ \"$PROGRAM\" \"$@\"; }}\n{script}")]),
        "",
    ))
}

#[test]
fn many_hooks_at_once_all_get_their_answer_even_from_a_new_store() {
    // The time limit is not what is tested, and the machine may be busy.
    let home = &Home::new("limits.store_timeout = '5m'");
    let answers: Vec<_> = thread::scope(|scope| {
        let hooks: Vec<_> = (0..64)
            .map(|number| scope.spawn(move || home.claude(&call(home, number % 4))))
            .collect();
        hooks.into_iter().map(|hook| hook.join().unwrap()).collect()
    });
    assert_eq!(answers, ["allow"; 64]);
    assert_eq!(home.audit(&[]).len(), 64);
}

#[test]
fn a_read_only_store_can_be_read_in_either_format() {
    let (new, old) = (Home::new(""), Home::new(""));
    new.claude(&call(&new, 1));
    fs::create_dir_all(old.data()).unwrap();
    fs::write(old.data().join("store.db"), include_bytes!("../fixtures/released/store.db"))
        .unwrap();
    for home in [new, old] {
        let data = home.data().to_str().unwrap().to_owned();
        let script = "set -e; rig check ls >&2; rig rules list >&2; rig gates list >&2; rig audit --jsonl --since 2001-01-01";
        let Some(run) = within(&home, &["--ro-bind", &data, &data], script) else { return };
        assert!(run.code == 0 && !lines(&run.out).is_empty(), "{run:?}");
    }
}

#[test]
fn an_error_names_the_file() {
    let home = Home::new("");
    home.claude(&call(&home, 1));
    let path = home.data().join("store.db");
    let mut bytes = fs::read(&path).unwrap();
    bytes[4096..].fill(7);
    fs::write(&path, bytes).unwrap();
    home.attempt(&["audit"]).assert_failed(&format!("the store is corrupt: {}", path.display()));
}

#[test]
fn on_a_full_disk_nothing_is_half_done_and_prune_makes_room() {
    let home = Home::new("");
    let (data, event) = (home.data().with_file_name(""), call(&home, 0));
    fs::create_dir_all(&data).unwrap();
    // The store would pack a text that repeats itself into nothing.
    let noise =
        (0..1500).map(|it: u32| harness_gate::Digest::of_fields([it.to_string()]).to_string());
    let command = format!("echo {}", Vec::from_iter(noise).join("-"));
    home.write("event", &event.to_string().replace("\"ls\"", &json!(command).to_string()));
    let script = r#"
        hook() { sed "s/\"session_id\":\"0\"/\"session_id\":\"$1\"/" event | rig hook claude 2>/dev/null; }
        for number in $(seq 60); do hook $((number % 2)); done > answers
        cat /dev/zero > "$XDG_DATA_HOME/filler" 2>/dev/null
        for number in 1 2 3; do hook 1; done >> answers
        rig audit --jsonl --decision allow | wc -l
        grep -c '"allow"' answers
        rig init --config "$XDG_DATA_HOME/config.toml" 2>/dev/null || ls "$XDG_DATA_HOME" | grep -c toml
        rig prune --older-than 0s
        du -k "$XDG_DATA_HOME/harness-rig/store.db" | cut -f 1
        hook 2
    "#;
    let Some(run) =
        within(&home, &["--size", "12000000", "--tmpfs", data.to_str().unwrap()], script)
    else {
        return;
    };
    let said: Vec<_> = run.out.lines().collect();
    assert_eq!(said[..4], ["60", "60", "0", "Sessions deleted: 2"], "{run:?}");
    assert!(said[4].parse::<u32>().unwrap() < 200 && said[5].contains("\"allow\""), "{run:?}");
}

#[test]
fn since_takes_any_offset() {
    let home = Home::new("");
    home.claude(&call(&home, 1));
    let time = column(&home.audit(&[]), "time")[0].replace('Z', "");
    for (offset, found) in [("+02:00", 1), ("+0530", 1), ("+00:00", 1), ("-00:30", 0), ("-08", 0)] {
        assert_eq!(home.audit(&["--since", &format!("{time}{offset}")]).len(), found, "{offset}");
    }
    home.attempt(&["audit", "--since", &format!("{time}+25:00")]).assert_failed("expected an age");
}

#[test]
fn prune_leaves_nothing_of_an_earlier_releases_sessions_or_names_the_full_disk() {
    let home = Home::new("");
    let (data, old) = (home.data().with_file_name(""), home.workspace().join("old.db"));
    fs::create_dir_all(&data).unwrap();
    fs::write(old, include_bytes!("../fixtures/released/store.db")).unwrap();
    let script = r#"
        cd "$XDG_DATA_HOME"; mkdir harness-rig; cp "$OLDPWD/old.db" harness-rig/store.db
        grep -aq claude-1 harness-rig/store.db && echo there
        head -c 40000 /dev/zero > spare; cat /dev/zero > filler 2>/dev/null; rm spare
        rig prune --older-than 0s 2>&1 | grep -o 'the store is full'
        rm filler; rig prune --older-than 0s > /dev/null
        grep -ac claude-1 harness-rig/store.db
    "#;
    let mounts = ["--size", "4000000", "--tmpfs", data.to_str().unwrap()];
    let Some(run) = within(&home, &mounts, script) else { return };
    assert_eq!(run.out, "there\nthe store is full\n0\n", "{run:?}");
}

#[test]
fn a_url_with_no_host_takes_the_port_from_the_environment_too() {
    let home = Home::new("store.postgres_url_env = 'URL'");
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let (knock, knocked) = std::sync::mpsc::channel();
    thread::spawn(move || listener.incoming().for_each(|_connection| _ = knock.send(())));
    let variables = [("URL", "postgres://u@/app"), ("PGHOST", "127.0.0.1"), ("PGPORT", &port)];
    Run::of(home.command(PROGRAM).envs(variables).arg("audit"), "").assert_failed("PostgreSQL");
    knocked.try_recv().unwrap();
}
