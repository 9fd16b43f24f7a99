use std::collections::HashSet;

use harness_classifiers::{
    FileClassifier, Level, Program, ProtectedFiles, Settings, ShellClassifier, Wrapper,
};
use harness_gate::{PermissionClassifier, PermissionClassifierSet};

use crate::support::ROOT;

fn allows(settings: &Settings, command: &str) -> bool {
    ShellClassifier::new(settings).judge(command, ROOT, ROOT).is_allowed()
}

#[derive(Debug, serde::Deserialize)]
struct File {
    level: Level,
    wrapper: Wrapper,
    program: Program,
}

const FILE: &str = r#"
level = "edit"
wrapper = "mise exec --"
program = { name = "tickets show", level = "read", flags = ["--json", "--out=write"], operands = ["read*"] }
"#;

#[test]
fn programs_and_wrappers_come_from_toml() {
    let File { level, wrapper, program } = toml::from_str(FILE).unwrap();
    let settings = Settings::new(level).wrapper(wrapper).program(program);
    for command in ["tickets show --json a", "mise exec -- tickets show --out=b", "mise exec -- ls"]
    {
        assert!(allows(&settings, command), "{command}");
    }
    for command in ["tickets close", "tickets show -x", "tickets show .env", "mise exec -- rm a"] {
        assert!(!allows(&settings, command), "{command}");
    }
}

#[test]
fn a_bad_setting_says_what_was_expected() {
    for (from, to, expected) in [
        ("\"edit\"", "\"all\"", "expected one of `read`, `edit`, `build`"),
        ("read*", "command", "role must be `text`"),
        ("--json", "json", "flag must look like"),
        ("tickets show", "./tickets", "program name must be"),
        ("mise exec --", "a; b", "wrapper must be"),
        ("flags", "flag", "unknown field"),
    ] {
        let error = toml::from_str::<File>(&FILE.replace(from, to)).unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
    for pattern in ["", "/etc/a", "a/**/b", "a?", "*.{a,b}", "../a", "~/a"] {
        assert!(ProtectedFiles::none().with(pattern).is_err(), "{pattern}");
    }
}

#[test]
fn protected_files_can_be_added_exempted_and_replaced() {
    let own =
        ProtectedFiles::default().with("**/Private/").unwrap().except(".env.example").unwrap();
    let settings = Settings::default().protected_files(own);
    assert!(allows(&settings, "cat a/.env.example"));
    for command in ["cat a/private/b", "cat .env", "cat .env.ex*", "cat .env.example/../.env"] {
        assert!(!allows(&settings, command), "{command}");
    }
    assert!(allows(&Settings::default().protected_files(ProtectedFiles::none()), "cat .env"));
}

#[test]
fn nothing_guarded_is_allowed_even_if_it_is_described() {
    let program = Program::new("my-agent", Level::Read).unwrap();
    let settings = Settings::new(Level::Edit).program(program).guard_program("my-agent");
    let settings = settings.guard_path("/workspace/repo/state/store.db").unwrap();
    for command in ["my-agent", "env my-agent", "touch state/store.db-wal", "cp a/store.db state"] {
        assert!(!allows(&settings, command), "{command}");
    }
    assert!(allows(&settings, "wc state/store.db > state/size"));
}

#[test]
fn every_setting_changes_the_revision() {
    let base = Settings::default;
    let program = || Program::new("a", Level::Read).unwrap();
    let all = [
        base(),
        Settings::new(Level::Edit),
        base().protected_files(ProtectedFiles::none()),
        base().protected_files(ProtectedFiles::default().with("a").unwrap()),
        base().protected_files(ProtectedFiles::default().except("a").unwrap()),
        base().program(program()),
        base().program(program().flags(["-b"]).unwrap()),
        base().program(program().grouped_flags()),
        base().wrapper("a".parse().unwrap()),
        base().guard_path("/a").unwrap(),
        base().guard_program("a"),
    ];
    let revision = |settings| ShellClassifier::new(settings).descriptor().revision().to_owned();
    assert_eq!(all.iter().map(revision).collect::<HashSet<_>>().len(), all.len());
    assert_eq!(base().revision(), all[0].revision());
    let set = PermissionClassifierSet::of(ShellClassifier::new(&base())).unwrap();
    assert!(set.and(FileClassifier::new(&base())).is_ok());
}

#[test]
fn a_late_flag_of_your_own_program_must_be_harmless_as_an_operand_too() {
    let with = |operands: &[&str]| {
        let program = Program::new("frob", Level::Read).unwrap().flags(["-n", "--tag=text"]);
        Settings::new(Level::Edit).program(program.unwrap().operands(operands).unwrap())
    };
    assert!(allows(&with(&["read+"]), "frob a -n --tag b"));
    assert!(allows(&with(&["read+"]), "frob --tag .env a"));
    assert!(!allows(&with(&["read+"]), "frob a --tag .env"));
    assert!(!allows(&with(&["read+"]), "frob a --other"));
    assert!(!allows(&with(&["read"]), "frob a -n"));
    assert!(!allows(&with(&["read", "write?"]), "frob a -n"));
}
