//! Calls that a real program reads in a way that is easy to miss, each beside its harmless twin.

use harness_classifiers::{Level, Settings, ShellClassifier};

use crate::support::{ROOT, check_levels};

#[test]
fn a_value_that_the_program_would_take_as_a_task_needs_a_person() {
    let other_task = [
        "make -j deploy",
        "make -j 1.2",
        "make -j '' test",
        "npm run --grep deploy test",
        "npm run -t deploy test",
        "npm run -ww test deploy",
        "npm -ww test publish",
        "pnpm --grep publish test",
        "pnpm run --workspace deploy test",
        "yarn run --filter deploy test",
        "yarn --timeout deploy test",
        "bun run --grep deploy test",
    ];
    check_levels(ROOT, None, other_task);
    let same_task = [
        "make -j 4 test",
        "make -j test",
        "make test -j8",
        "npm run test -- --grep deploy",
        "npm run -s -w web test -- -t deploy",
        "npm run --if-present lint",
        "pnpm run --filter web test --grep deploy",
        "yarn -s test --timeout 5",
        "bun run test -t deploy",
    ];
    check_levels(ROOT, Some(Level::Build), same_task);
}

#[test]
fn mise_runs_what_follows_the_dashes() {
    check_levels(ROOT, None, ["mise exec shellcheck -- rm a", "mise x jest"]);
    check_levels(ROOT, Some(Level::Build), ["mise exec -- shellcheck a.sh"]);
}

#[test]
fn a_value_that_the_program_would_open_needs_a_person() {
    check_levels(ROOT, None, ["strings -n @.env", "du --exclude -d /etc"]);
    check_levels(ROOT, Some(Level::Read), ["strings -n 8 a.bin", "du --exclude '*.o' -d 1 src"]);
}

#[test]
fn a_flag_after_the_script_belongs_to_the_script() {
    check_levels(ROOT, None, ["node a.js --check", "node a.js --test", "uniq a -c"]);
    check_levels(ROOT, Some(Level::Build), ["node --check a.js"]);
}

#[test]
fn the_backup_that_sed_keeps_is_a_write() {
    let settings = Settings::new(Level::Edit).guard_path(format!("{ROOT}/a.bak")).unwrap();
    let allows = |command| ShellClassifier::new(&settings).judge(command, ROOT, ROOT).is_allowed();
    assert!(allows("sed -i p a") && allows("sed -i.orig p a") && allows("sed -i.bak p b"));
    assert!(allows("sed -Ei '' p b") && allows("sed -i '' -E p b") && !allows("sed -iE '' p b"));
    // That is a script to BSD's sed, and a file to GNU's.
    assert!(!allows("sed -i '' a.bak b"));
    assert!(!allows("sed -i.bak p a") && !allows("sed --in-place=.bak -e p {a,b}"));
}
