//! Everything that a change must pass, quickest first.

use std::io::ErrorKind;
use std::process::Command;

use super::Task;
use crate::checks::{budgets, imports, layers, size};
use crate::command::{Run, cargo};
use crate::error::{Result, no_breaches};
use crate::workspace::{self, Package};

pub(super) const TASK: Task = Task {
    name: "ci",
    args: "[--advisories]",
    about: "Runs every check and test. --advisories adds security advisories, which need the network.",
    run,
};

fn run(args: &[String]) -> Result {
    let advisories = TASK.only_flag(args, "--advisories")?;
    let packages = workspace::packages()?;

    cargo("fmt --all --check").run()?;
    check_structure(&packages)?;
    cargo_deny(advisories)?;
    if is_installed("actionlint")? {
        Command::new("actionlint").current_dir(workspace::root()).run()?;
    }

    // One choice of packages and features, so that clippy and rustdoc share their dependencies.
    cargo("clippy --workspace --all-features --all-targets -- --deny warnings").run()?;
    cargo("doc --workspace --all-features --lib --no-deps")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    super::api::check()?;
    cargo("test --workspace --all-features --no-fail-fast").run()?;
    if std::env::var_os("HARNESS_TEST_AGENTS").is_none() {
        eprintln!("skipped: the tests inside Claude Code and Codex; .ci/run installs those");
    }
    match std::env::var_os(super::clients::TOOLS) {
        Some(_) => (super::clients::TASK.run)(&[])?,
        None => eprintln!("skipped: the clients and the inbox; .ci/run installs their tools"),
    }
    super::table::short_run()?;
    super::soak::short_run()?;
    packages.iter().filter(|package| package.published).try_for_each(check_features_alone)?;
    lint_fuzz_targets()?;

    eprintln!("ci passed");
    Ok(())
}

fn check_structure(packages: &[Package]) -> Result {
    let between_crates = [layers::breaches(packages), budgets::breaches()?];
    let within_crates = [imports::breaches(&[])?, size::breaches(packages)?];
    no_breaches([between_crates, within_crates].concat().concat())
}

fn cargo_deny(advisories: bool) -> Result {
    // Whoever asked for advisories must not be told that they passed unchecked.
    if advisories {
        return cargo("deny check").run();
    }
    if is_installed("cargo-deny")? {
        cargo("deny check bans licenses sources").run()?;
        eprintln!("skipped: security advisories need the network; pass --advisories");
    }
    Ok(())
}

/// In a workspace build, one crate's features can hide what another forgot to ask for.
fn check_features_alone(package: &Package) -> Result {
    for feature in [None].into_iter().chain(package.features.iter().map(Some)) {
        cargo("clippy --no-default-features -p")
            .arg(&package.name)
            .args(feature.map(|feature| format!("--features={feature}")))
            .args(["--", "--deny", "warnings"])
            .run()?;
    }
    Ok(())
}

/// They are a workspace of their own, so no other step would notice that they no longer build.
fn lint_fuzz_targets() -> Result {
    let folder = workspace::root().join("crates/fuzz");
    let clippy =
        "clippy --locked --no-default-features --target-dir ../../target -- --deny warnings";
    ["fmt --check", clippy].iter().try_for_each(|step| cargo(step).current_dir(&folder).run())
}

fn is_installed(program: &str) -> Result<bool> {
    match Command::new(program).arg("--version").output() {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            eprintln!("skipped: {program} is not installed");
            Ok(false)
        }
        Err(error) => Err(format!("cannot run `{program}`: {error}").into()),
    }
}
