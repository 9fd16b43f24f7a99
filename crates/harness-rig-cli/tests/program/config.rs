use std::fs;

use crate::home::{Home, PROGRAM};
use crate::run::{Run, as_saved_on_windows};

#[test]
fn a_fault_names_the_file_the_line_and_what_was_expected() {
    for (fault, expected) in [
        ("levle = 'edit'", "expected one of `level`"),
        ("level = 'all'", "`read`, `edit`, `build`"),
        ("level = edit", "string"),
        ("rules.commands.alow = []", "`allow`, `ask`, `deny`"),
        ("rules.commands.deny = 'rm'", "expected a sequence"),
        ("rules.commands.deny = ['a && b']", "must"),
        ("rules.read.deny = ['']", "must"),
        ("protected.files = ['/etc/passwd']", "must be relative"),
        ("limits.gate_timeout = 30", "such as \"30s\""),
        ("caps.max_open = 0", "nonzero"),
        ("review.maximum_auto_risk = 'critical'", "must"),
        ("model = { url = 'http://example.com', name = 'm' }", "must use `https`"),
        ("model = { url = 'http://[::1]', name = 'm', api_key_env = 'NOT_SET' }", "is set"),
        ("programs = [{ name = 'a', level = 'read', flags = ['b'] }]", "must look like"),
    ] {
        let home = Home::new(&format!("# mine\n\n{fault}\n"));
        let run = home.attempt(&["check", "ls"]);
        run.assert_failed(&format!("{}, line 3: ", home.config().display()));
        run.assert_failed(expected);
    }
}

#[test]
fn a_file_saved_on_windows_works() {
    let home = Home::new("");
    for saved in as_saved_on_windows("# é\n[rules]\ncommands.deny = [\n  'cat é',\n]\n") {
        fs::write(home.config(), saved).unwrap();
        assert_eq!(home.decision(&[], "cat é"), "deny");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_never_taken_for_none() {
    let home = Home::new("");
    home.attempt(&["check", "--config", "gone.toml", "ls"]).assert_failed("gone.toml");
    for (bytes, cause) in
        [(b"\n# \xe9".to_vec(), "line 2 is not UTF-8"), (vec![b'#'; 5 << 20], "limit of 4 MiB")]
    {
        fs::write(home.config(), bytes).unwrap();
        home.attempt(&["check", "ls"]).assert_failed(cause);
    }
}

#[test]
fn a_workspace_cannot_bring_its_own() {
    let home = Home::new("");
    fs::remove_file(home.config()).unwrap();
    for name in ["harness-rig.toml", "config.toml", "harness-rig/config.toml"] {
        let path = home.workspace().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "access.commands = 'allow'").unwrap();
    }
    let mut check = home.command(PROGRAM);
    assert_eq!(Run::of(check.env("XDG_CONFIG_HOME", ".").args(["check", "rm a"]), "").code, 1);
    assert_eq!(home.decision(&["--config", "config.toml"], "rm a"), "allow");
}

#[test]
fn each_table_takes_effect() {
    for (config, command, before, after) in [
        ("access.commands = 'deny'", "ls", "allow", "deny"),
        ("protected.files = ['prod.*']", "cat prod.yml", "allow", "ask"),
        ("protected.except = ['.env.test']", "cat .env.test", "ask", "allow"),
        ("protected.defaults = false", "cat .env", "ask", "allow"),
        ("wrappers = ['rtk']", "rtk git status", "ask", "allow"),
        ("programs = [{ name = 'tickets list', level = 'read' }]", "tickets list", "ask", "allow"),
        ("review.policy = 'strict'", "touch a", "allow", "ask"),
        ("review.maximum_auto_risk = 'low'", "touch a", "allow", "ask"),
        ("limits.context.max_active_action_bytes = 8", "git status --short", "allow", "ask"),
    ] {
        let decide = |config| Home::new(config).decision(&["--level", "edit"], command);
        assert_eq!([decide(""), decide(config)], [before, after], "{config}");
    }
}

#[test]
fn init_writes_a_file_whose_every_example_is_valid_and_overwrites_none() {
    let home = Home::new("# mine");
    home.attempt(&["init"]).assert_failed("exists already");
    assert_eq!(fs::read_to_string(home.config()).unwrap(), "# mine");

    fs::remove_dir_all(home.config().parent().unwrap()).unwrap();
    home.run(&["init", "--level", "edit"]);
    assert_eq!(home.decision(&[], "touch a"), "allow");

    let written = fs::read_to_string(home.config()).unwrap();
    let enable = |line: &str| {
        let example = line.strip_prefix('#').filter(|rest| !rest.starts_with(' '));
        format!("{}\n", example.unwrap_or(line))
    };
    fs::write(home.config(), written.lines().map(enable).collect::<String>()).unwrap();
    let mut check = home.command(PROGRAM);
    let run = Run::of(check.env("MODEL_API_KEY", "key").args(["check", "git push --force"]), "");
    assert_eq!(run.code, 2, "{run:?}");
}
