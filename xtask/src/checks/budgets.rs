//! The two standalone crates stay light, and free of tokio even at second hand.

use std::collections::BTreeSet;

use crate::command::{Run, cargo};
use crate::error::Result;

/// The most crates that each may pull in, procedural macros and build dependencies included.
const BUDGETS: &[(&str, usize)] = &[("harness-gate-core", 30), ("harness-hook", 20)];

pub(crate) fn breaches() -> Result<Vec<String>> {
    let mut breaches = Vec::new();
    for &(name, budget) in BUDGETS {
        let tree = cargo("tree --all-features --edges no-dev --prefix none -p").arg(name).read()?;
        breaches.extend(judge(name, budget, &tree));
    }
    Ok(breaches)
}

fn judge(name: &str, budget: usize, tree: &str) -> Vec<String> {
    // The first line is the crate itself. The others are `NAME VERSION`, and perhaps remarks.
    let lines = tree.lines().skip(1).map(str::split_whitespace);
    let crates: BTreeSet<_> =
        lines.filter_map(|mut words| words.next().zip(words.next())).collect();
    let count = crates.len();
    eprintln!("{name} pulls in {count} crates; its budget is {budget}");

    let mut breaches = Vec::new();
    if count > budget {
        breaches.push(format!("{name} pulls in {count} crates, over its budget of {budget}"));
    }
    if crates.iter().any(|&(name, _)| name == "tokio") {
        breaches.push(format!("{name} pulls in tokio"));
    }
    breaches
}

#[cfg(test)]
mod tests {
    use super::judge;

    const TREE: &str = "ours v0.1.0 (/ours)\nsyn v2.0.0\nsyn v3.0.0\nsyn v3.0.0 (*)\n";

    #[test]
    fn each_version_of_a_crate_counts_once() {
        assert_eq!(judge("ours", 2, TREE), [""; 0]);
        assert_eq!(judge("ours", 1, TREE), ["ours pulls in 2 crates, over its budget of 1"]);
    }

    #[test]
    fn tokio_fails_within_the_budget() {
        assert_eq!(judge("ours", 9, &format!("{TREE}tokio v1.0.0\n")), ["ours pulls in tokio"]);
    }
}
