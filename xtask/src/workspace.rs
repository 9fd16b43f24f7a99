//! The workspace's packages, as `cargo metadata` reports them.

use std::path::{Path, PathBuf};

use serde_json::Value;

pub(crate) use crate::command::root;
use crate::command::{Run, cargo};
use crate::error::Result;

#[derive(Debug, Default)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) published: bool,
    /// The name by which Rust code imports it, if it has a library.
    pub(crate) library: Option<String>,
    /// The `lib.rs` and `main.rs` files.
    pub(crate) roots: Vec<PathBuf>,
    /// All but `default`.
    pub(crate) features: Vec<String>,
    /// What its users build too: normal and build dependencies, optional or not.
    pub(crate) dependencies: Vec<String>,
    pub(crate) dev_dependencies: Vec<String>,
}

pub(crate) fn packages() -> Result<Vec<Package>> {
    packages_in(root())
}

/// Those of another workspace. A relative `folder` starts at our root.
pub(crate) fn packages_in(folder: impl AsRef<Path>) -> Result<Vec<Package>> {
    let mut command = cargo("metadata --no-deps --format-version 1");
    let metadata = serde_json::from_str(&command.current_dir(root().join(folder)).read()?)?;
    list(&metadata, "packages")?.iter().map(package).collect()
}

fn package(json: &Value) -> Result<Package> {
    let features = json["features"].as_object().ok_or("cargo metadata lacks `features`")?;
    let mut package = Package {
        name: text(json, "name")?,
        version: text(json, "version")?,
        published: !json["publish"].as_array().is_some_and(Vec::is_empty),
        features: features.keys().filter(|name| *name != "default").cloned().collect(),
        ..Package::default()
    };
    for target in list(json, "targets")? {
        let kinds = list(target, "kind")?;
        if kinds.iter().any(|kind| kind == "lib") {
            package.library = Some(text(target, "name")?);
        }
        if kinds.iter().any(|kind| kind == "lib" || kind == "bin") {
            package.roots.push(text(target, "src_path")?.into());
        }
    }
    for dependency in list(json, "dependencies")? {
        let dev = dependency["kind"] == "dev";
        let names = if dev { &mut package.dev_dependencies } else { &mut package.dependencies };
        names.push(text(dependency, "name")?);
    }
    Ok(package)
}

fn text(json: &Value, key: &str) -> Result<String> {
    Ok(json[key].as_str().ok_or_else(|| format!("cargo metadata lacks `{key}`"))?.to_owned())
}

fn list<'a>(json: &'a Value, key: &str) -> Result<&'a [Value]> {
    Ok(json[key].as_array().ok_or_else(|| format!("cargo metadata lacks `{key}`"))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_real_workspace_is_read() {
        let packages = packages().unwrap();
        let named = |name| packages.iter().find(|package| package.name == name).unwrap();
        assert!(!named("xtask").published);
        assert_eq!(named("xtask").library, None);

        let hook = named("harness-hook");
        assert!(hook.published);
        assert_eq!(hook.library.as_deref(), Some("harness_hook"));
        assert!(hook.dependencies.contains(&"tracing".into()));
        assert!(!hook.dependencies.contains(&"tokio".into()));
        assert!(hook.dev_dependencies.contains(&"tokio".into()));
    }
}
