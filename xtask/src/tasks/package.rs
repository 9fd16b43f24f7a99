//! Proves that the packages work away from this repository, as they would from a registry.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;
use crate::workspace::{self, Package};

pub(super) const TASK: Task = Task {
    name: "package",
    args: "[--allow-dirty]",
    about: "Packages the crates, builds a consumer against them, and installs and runs the program.",
    run,
};

const PROGRAM_PACKAGE: &str = "harness-rig-cli";
const REQUIRED_FILES: &[&str] = &["README.md", "LICENSE-MIT", "LICENSE-APACHE"];

fn run(args: &[String]) -> Result {
    let allow_dirty = TASK.only_flag(args, "--allow-dirty")?;
    let mut packages = workspace::packages()?;
    packages.retain(|package| package.published);

    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    // In a used target folder, cargo would verify against an older package of the same version.
    in_scratch(scratch, "package")
        .current_dir(workspace::root())
        .args(packages.iter().flat_map(|package| ["-p", &package.name]))
        .args(allow_dirty.then_some("--allow-dirty"))
        .run()?;
    unpack(scratch, &packages)?;
    run_consumer(scratch, &packages)?;
    run_program(scratch, &packages)?;

    eprintln!("package passed");
    Ok(())
}

/// Unpacks each package, and makes builds under `scratch` take it in place of the registry's.
fn unpack(scratch: &Path, packages: &[Package]) -> Result {
    let mut config = String::from("[patch.crates-io]\n");
    for package in packages {
        let folder = folder(package);
        let archive = format!("target/package/{folder}.crate");
        Command::new("tar").args(["-xzf", &archive]).current_dir(scratch).run()?;
        check_contents(&scratch.join(&folder))
            .map_err(|error| format!("the package {} {error}", package.name))?;
        if package.library.is_some() {
            config += &format!("{} = {{ path = {folder:?} }}\n", package.name);
        }
    }
    fs::create_dir(scratch.join(".cargo"))?;
    Ok(fs::write(scratch.join(".cargo/config.toml"), config)?)
}

fn check_contents(package: &Path) -> Result {
    if let Some(file) = REQUIRED_FILES.iter().find(|file| !package.join(file).is_file()) {
        return Err(format!("lacks {file}").into());
    }
    if package.join("tests").exists() {
        return Err("holds tests and their fixtures: narrow its `include`".into());
    }
    Ok(())
}

/// Builds and runs a program that links every library with all its features.
fn run_consumer(scratch: &Path, packages: &[Package]) -> Result {
    let mut manifest = String::from("[package]\nname = 'consumer'\nedition = '2024'\n");
    manifest += "[workspace]\n[dependencies]\n";
    let mut source = String::from(include_str!("../../consumer/main.rs"));
    for Package { name, version, features, library, .. } in packages {
        if let Some(library) = library {
            manifest +=
                &format!("{name} = {{ version = '={version}', features = {features:?} }}\n");
            source += &format!("extern crate {library} as _;\n");
        }
    }
    let consumer = scratch.join("consumer");
    fs::create_dir_all(consumer.join("src"))?;
    fs::write(consumer.join("Cargo.toml"), manifest)?;
    fs::write(consumer.join("src/main.rs"), source)?;
    in_scratch(scratch, "run").current_dir(consumer).run()
}

fn run_program(scratch: &Path, packages: &[Package]) -> Result {
    let package = packages.iter().find(|package| package.name == PROGRAM_PACKAGE);
    let package = package.ok_or_else(|| format!("the workspace has no {PROGRAM_PACKAGE}"))?;
    // A debug build reuses what the steps before it compiled.
    in_scratch(scratch, "install --debug --root installed --path").arg(folder(package)).run()?;

    let project = scratch.join("project");
    fs::create_dir(&project)?;
    Command::new(scratch.join("installed/bin/harness-rig"))
        .args(["check", "git status"])
        .current_dir(project)
        .run()
}

fn in_scratch(scratch: &Path, words: &str) -> Command {
    let mut command = cargo(words);
    command.current_dir(scratch).env("CARGO_TARGET_DIR", scratch.join("target"));
    command.env("CARGO_PROFILE_DEV_DEBUG", "false");
    command
}

fn folder(package: &Package) -> String {
    format!("{}-{}", package.name, package.version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_has_its_licences_and_no_tests() {
        let package = tempfile::tempdir().unwrap();
        let check = || check_contents(package.path()).map_err(|error| error.to_string());
        for file in REQUIRED_FILES {
            assert_eq!(check(), Err(format!("lacks {file}")));
            fs::write(package.path().join(file), "").unwrap();
        }
        assert_eq!(check(), Ok(()));
        fs::create_dir(package.path().join("tests")).unwrap();
        assert!(check().unwrap_err().starts_with("holds tests"));
    }
}
