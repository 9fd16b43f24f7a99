//! Dependencies point only downward. Tests and examples may use anything.

use crate::workspace::Package;

type Names = &'static [&'static str];

const GATE: &str = "harness-gate-core";
const HOOK: &str = "harness-hook";
const RIG: &str = "harness-rig";
const CLASSIFIERS: &str = "harness-classifiers";
const STORE: &str = "harness-store";
const SANDBOX: &str = "harness-sandbox";
const ENGINE: &str = "harness-engine";
const SERVER: &str = "harness-server";
const CLI: &str = "harness-rig-cli";

const RUNTIMES: Names = &["tokio", "async-std", "smol"];
const DATABASES: Names = &["rusqlite", "postgres", "tokio-postgres", "sqlx"];
const PROTOCOLS: Names = &["reqwest", "hyper", "ureq", "rmcp"];
const LANGUAGES: Names = &["rable", "cel"];

/// Each published crate, the workspace crates that it may use, and the outside ones that it may not.
const LAYERS: &[(&str, Names, &[Names])] = &[
    (GATE, &[], &[RUNTIMES, DATABASES, PROTOCOLS, LANGUAGES]),
    (HOOK, &[], &[RUNTIMES, DATABASES, PROTOCOLS, LANGUAGES]),
    (RIG, &[GATE, HOOK], &[DATABASES, PROTOCOLS, LANGUAGES]),
    (CLASSIFIERS, &[GATE], &[]),
    (STORE, &[GATE, HOOK, RIG], &[]),
    (SANDBOX, &[], &[DATABASES, PROTOCOLS, LANGUAGES]),
    (ENGINE, &[GATE, HOOK, RIG, CLASSIFIERS, STORE, SANDBOX], &[PROTOCOLS]),
    (SERVER, &[GATE, HOOK, RIG, ENGINE], &[DATABASES, LANGUAGES]),
    (CLI, &[GATE, HOOK, RIG, SANDBOX, ENGINE, SERVER], &[DATABASES, LANGUAGES]),
];

pub(crate) fn breaches(packages: &[Package]) -> Vec<String> {
    let is_ours = |name| packages.iter().any(|package| package.name == name);
    let mut breaches = Vec::new();
    for Package { name, dependencies, .. } in packages.iter().filter(|package| package.published) {
        let Some((_, below, banned)) = LAYERS.iter().find(|(layer, ..)| layer == name) else {
            breaches.push(format!("{name} is published and has no layer: add it in {}", file!()));
            continue;
        };
        for dependency in dependencies.iter().map(String::as_str) {
            let upward = is_ours(dependency) && !below.contains(&dependency);
            if upward || banned.iter().any(|group| group.contains(&dependency)) {
                breaches.push(format!("{name} must not depend on {dependency}"));
            }
        }
    }
    breaches
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The breaches in a workspace whose one dependency is that of `from` on `to`.
    fn check(from: &str, to: &str) -> Vec<String> {
        let package = |name: &str| Package {
            name: name.into(),
            published: name != "xtask",
            dependencies: if name == from { vec![to.into()] } else { vec![] },
            ..Package::default()
        };
        breaches(&[GATE, HOOK, RIG, CLASSIFIERS, STORE, ENGINE, CLI, "xtask"].map(package))
    }

    #[test]
    fn a_downward_dependency_passes() {
        for (from, to) in [(RIG, GATE), (RIG, "tokio"), (STORE, RIG), (CLI, ENGINE), ("xtask", CLI)]
        {
            assert_eq!(check(from, to), [""; 0]);
        }
    }

    #[test]
    fn an_upward_sideways_or_banned_dependency_fails() {
        let upward = [(GATE, RIG), (RIG, STORE), (STORE, CLI), (CLI, "xtask")];
        let sideways = [(GATE, HOOK), (HOOK, GATE), (CLASSIFIERS, RIG), (STORE, CLASSIFIERS)];
        let banned = [(GATE, "tokio"), (HOOK, "smol"), (RIG, "rusqlite"), (RIG, "reqwest")];
        for (from, to) in [upward, sideways, banned].concat() {
            assert_eq!(check(from, to), [format!("{from} must not depend on {to}")]);
        }
    }

    #[test]
    fn a_published_crate_needs_a_layer() {
        let new = Package { name: "harness-new".into(), published: true, ..Package::default() };
        assert!(breaches(&[new]).concat().starts_with("harness-new is published and has no layer"));
    }
}
