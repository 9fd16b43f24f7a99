//! `install`, `uninstall`, `import` and `doctor`.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::home::{Home, PROGRAM};

const SETTINGS: &str = "{\r\n\t\"zoom\": 1.50,\r\n\t\"env\": {\"KEY\": \"caf\\u00e9\"},\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [],\r\n\t\t\"PostToolUse\": [\r\n\t\t\t{\"matcher\": \"Edit\", \"hooks\": [{\"type\": \"command\", \"command\": \"fmt\"}]}\r\n\t\t]\r\n\t}\r\n}\r\n";

fn settings(home: &Home, text: impl AsRef<[u8]>) -> PathBuf {
    let path = home.workspace().with_file_name(".claude").join("settings.json");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

fn read(path: &PathBuf) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn installing_keeps_the_rest_can_be_repeated_and_is_undone_to_the_byte() {
    for text in [SETTINGS.to_owned(), format!("\u{feff}{SETTINGS}"), "{\n  \"a\": 1\n}".to_owned()]
    {
        let home = Home::new("");
        let path = settings(&home, &text);
        assert!(!home.run(&["install", "claude", "--dry-run"]).contains("KEY"));
        assert_eq!(read(&path), text);

        home.run(&["install", "claude", "--level", "edit"]);
        home.run(&["install", "claude"]);
        let installed = read(&path);
        assert_eq!(
            (installed.matches("hook claude").count(), installed.contains("--level")),
            (4, false)
        );
        assert!(home.run(&["install", "claude"]).contains("there already"));
        assert_eq!(read(&path), installed);

        home.run(&["uninstall", "claude"]);
        assert_eq!(read(&path), text);
        assert!(home.run(&["uninstall", "claude"]).contains("no hook of ours"));
    }
}

#[test]
fn settings_that_cannot_be_read_are_left_alone_and_nothing_else_is_written() {
    for (text, cause) in [
        (&b"{ // mine\n}"[..], "line 1 column 3"),
        (b"[]", "not an object"),
        (b"{\"hooks\": {\"Stop\": {}}}", "a list for each event"),
        (b"{\"hooks\": {}, \"hooks\": {}}", "a key twice"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ] {
        let home = Home::new("");
        fs::remove_file(home.config()).unwrap();
        let path = settings(&home, text);
        home.attempt(&["install", "claude"]).assert_failed(cause);
        assert!(fs::read(path).unwrap() == text && !home.config().exists());
    }
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let home = Home::new("");
    let (path, real) = (settings(&home, "{}"), home.workspace().join("dotfiles.json"));
    fs::rename(&path, &real).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &path).unwrap();
    home.run(&["install", "claude"]);
    assert!(path.is_symlink() && read(&real).contains("hook claude"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn with_no_configuration_it_writes_one_and_says_what_that_approves() {
    let home = Home::new("");
    fs::remove_file(home.config()).unwrap();
    assert!(
        home.run(&["install", "codex", "--dry-run"]).contains("Would write")
            && !home.config().exists()
    );
    let said = home.run(&["install", "codex", "--level", "edit"]);
    assert!(said.contains("At level edit this approves"), "{said}");
    let config = read(&home.config());
    assert!(config.contains("\nlevel = \"edit\""));
    assert_eq!(config.contains("\nsandbox = true"), !said.contains("The sandbox stays off"));
    assert!(!read(&home.workspace().with_file_name(".codex/hooks.json")).contains("--level"));
}

#[test]
fn importing_carries_over_what_it_can_and_names_the_rest() {
    let home =
        Home::new("# Mine.\nlevel = 'read'\n[rules]\ncommands.deny = ['make deploy'] # Never.\n");
    let lists = json!({
        "allow": [
            "Bash(npm run lint:*)", "Bash(tickets show 1)", "Read(//usr/include/**)", "mcp__notes", "WebSearch",
            "Bash(python3:*)", "Bash(git:*)", "Bash(find *)", "Bash(ls*)", "Bash(curl:*)", "Bash(rm:*)", "Bash", "Edit",
            "WebFetch(domain:example.com)", "Edit(/src/**)", 7,
        ],
        "ask": ["Bash(git push:*)"],
        "deny": ["Read(./payroll/**)", "Edit(/vendor/**)", "WebFetch", "Bash(a | b)"],
    });
    settings(&home, json!({ "permissions": lists }).to_string());
    let before = read(&home.config());
    let said = home.run(&["import", "claude", "--dry-run"]);
    assert_eq!(read(&home.config()), before);
    let (_, left) = said.split_once("Not carried over:").unwrap();
    assert_eq!(left.matches("it allows more than it seems to").count(), 8, "{said}");
    assert!(
        ["domain:example.com", "Edit(/src/**)", "allow 7", "Bash(a | b)"]
            .iter()
            .all(|it| left.contains(it)),
        "{said}"
    );

    home.run(&["import", "claude"]);
    assert!(read(&home.config()).starts_with(&before), "{}", read(&home.config()));
    for (command, decision) in [
        ("npm run lint -- --fix", "allow"),
        ("python3 -c pass", "ask"),
        ("cat payroll/a", "deny"),
        ("touch vendor/a", "deny"),
        ("make deploy", "deny"),
    ] {
        assert_eq!(home.decision(&[], command), decision, "{command}");
    }
    assert!(home.run(&["import", "claude"]).contains("Nothing is new"));
}

#[test]
fn an_entry_that_reaches_far_is_not_imported_however_it_is_written() {
    let (home, old) = (Home::new(""), "\u{feff}# Mine.\r\nlevel = 'read'\r\n");
    fs::write(home.config(), old).unwrap();
    let wide = [
        "Bash(uv run:*)",
        "Bash(bundle exec *)",
        "Bash(nix-shell:*)",
        "Bash(git -C:*)",
        "Bash(git -C . *)",
        "Bash(uv run --with rich:*)",
        "Bash(mise exec --:*)",
        "Bash(direnv exec .:*)",
        "Bash(nix develop -c:*)",
        "Read($HOME/**)",
        "Edit(//**/?*)",
        "{WebFetch,x}",
        "Edit(~/)",
        "Edit(~/**/*)",
        "Edit(//**/*)",
        "Glob(~/x/**)",
        "*",
        "Web*",
        "mcp__*",
    ];
    settings(&home, json!({ "permissions": { "allow": wide, "ask": "Bash(x)" } }).to_string());
    let said = home.run(&["import", "claude"]);
    assert_eq!(said.matches("it allows more than it seems to").count(), wide.len(), "{said}");
    assert!(said.contains("it is not a list") && read(&home.config()) == old, "{said}");

    let narrow = [
        "Bash(uv run pytest:*)",
        "Bash(cargo test --:*)",
        "Read(//usr/include/**)",
        "Edit(~/notes/**)",
        "mcp__notes__get_*",
    ];
    settings(&home, json!({ "permissions": { "allow": narrow } }).to_string());
    let said = home.run(&["import", "claude"]);
    assert!(!said.contains("Not carried over"), "{said}");
    let new = read(&home.config());
    assert!(
        new.starts_with(old) && new.matches('\n').count() == new.matches("\r\n").count(),
        "{new:?}"
    );
}

#[test]
fn options_in_the_hooks_command_are_not_kept_or_dropped_in_silence() {
    let home = Home::new("");
    assert!(
        home.run(&["install", "claude", "--level", "build"]).contains("outrank the configuration")
    );
    assert!(home.run(&["doctor"]).contains("hook claude --level build"));
    assert!(home.run(&["install", "claude"]).contains("hook claude --level build"));
    assert!(!home.run(&["doctor"]).contains("its options"));
}

#[cfg(unix)]
#[test]
fn a_settings_file_keeps_its_owner_and_one_that_is_read_only_is_left_alone() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let home = Home::new("");
    let path = settings(&home, "{}");
    // Only root can give a file away.
    _ = chown(&path, Some(1234), Some(1234));
    let owner = || fs::metadata(&path).map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    home.run(&["install", "claude"]);
    assert_eq!(owner(), before);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
    home.attempt(&["uninstall", "claude"]).assert_failed("it is read-only");
}

#[cfg(unix)]
#[test]
fn the_doctor_really_calls_the_hook_and_gives_a_remedy_for_each_fault() {
    let home = Home::new("");
    assert!(home.run(&["doctor"]).contains("No hook is installed"));
    let path = settings(&home, "{}");
    ["claude", "codex"].into_iter().for_each(|agent| drop(home.run(&["install", agent])));
    assert_eq!(home.run(&["doctor"]).matches("hook: answers").count(), 2);

    let assert_fault = |part: &str, cause: &str| {
        let run = home.attempt(&["doctor"]);
        let fault = run.out.split("FAULT  ").find(|it| it.starts_with(part));
        assert!(
            run.code == 1 && fault.is_some_and(|it| it.contains(cause) && it.contains("Remedy: ")),
            "{run:?}"
        );
    };
    let sound = read(&path);
    let mut disabled: Value = serde_json::from_str(&sound).unwrap();
    disabled["disableAllHooks"] = true.into();
    for (text, cause) in [
        (sound.replace(PROGRAM, "/gone/harness-rig"), "no answer"),
        (sound.replace("\".*\"", "\"Bash\""), "for every tool"),
        (sound.replace("hook claude", "hook claude --config /gone.toml"), "/gone.toml"),
        (disabled.to_string(), "disableAllHooks"),
    ] {
        fs::write(&path, text).unwrap();
        assert_fault("claude hook", cause);
    }
    fs::write(home.data().join("store.db"), "not a database, and long enough to be looked at")
        .unwrap();
    assert_fault("store", "store.db");
    fs::write(home.config(), "level = 'all'").unwrap();
    assert_fault("configuration", "line 1");
}
