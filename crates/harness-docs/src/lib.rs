//! Compiles and runs the Rust snippets of the README and of `docs/` as doctests.
//!
//! A code fence that names no language counts as Rust, so mark the others `text`, `sh` and so on.

macro_rules! pages {
    ($($module:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $module {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    agent_hooks: "docs/agent-hooks.md",
    agents: "docs/agents.md",
    api: "docs/api.md",
    approvals: "docs/approvals.md",
    architecture: "docs/architecture.md",
    changelog: "docs/changelog.md",
    classifiers: "docs/classifiers.md",
    configuration: "docs/configuration.md",
    contributing: "docs/contributing.md",
    engine: "docs/engine.md",
    go: "docs/go.md",
    hooks: "docs/hooks.md",
    mcp: "docs/mcp.md",
    model_classifier: "docs/model-classifier.md",
    performance: "docs/performance.md",
    program: "docs/program.md",
    review_policies: "docs/review-policies.md",
    sandbox: "docs/sandbox.md",
    security: "docs/security.md",
    server: "docs/server.md",
    sessions: "docs/sessions.md",
    stores: "docs/stores.md",
    team: "docs/team.md",
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use super::PAGES;

    #[test]
    fn every_page_is_included() {
        let mut missing = pages_on_disk();
        missing.retain(|page| !PAGES.iter().any(|listed| *page == root().join(listed)));
        assert!(missing.is_empty(), "add these to `pages!` in {}: {missing:#?}", file!());
    }

    #[test]
    fn no_snippet_is_ignored() {
        for page in pages_on_disk() {
            let text = std::fs::read_to_string(&page).unwrap();
            for info in text.lines().filter_map(|line| line.trim_start().strip_prefix("```")) {
                // Rustdoc passes over an `rs` fence, though readers see it highlighted as Rust.
                let skipped = info.split([',', ' ']).any(|word| ["ignore", "rs"].contains(&word));
                assert!(!skipped, "{page:?} has a `{info}` fence: use `rust` or `rust,no_run`");
            }
        }
    }

    #[test]
    fn every_link_leads_to_a_file_and_its_heading() {
        let anchor = |heading: &str| {
            let kept =
                heading.trim().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
            kept.to_lowercase().replace(' ', "-")
        };
        let mut broken = Vec::new();
        for page in pages_on_disk() {
            let text = std::fs::read_to_string(&page).unwrap();
            let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
            for link in links.filter(|link| !link.starts_with("https:")) {
                let (path, heading) = link.split_once('#').unwrap_or((link, ""));
                let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
                let text = std::fs::read_to_string(&target).unwrap_or_default();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                let is_there = heading.is_empty()
                    || headings.any(|it| anchor(it.trim_start_matches('#')) == heading);
                broken.extend((!target.exists() || !is_there).then(|| format!("{page:?}: {link}")));
            }
        }
        assert_eq!(broken, [""; 0]);
    }

    fn root() -> &'static Path {
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
    }

    fn pages_on_disk() -> Vec<PathBuf> {
        let (mut pages, mut unvisited) =
            (Vec::new(), vec![root().join("README.md"), root().join("docs")]);
        while let Some(path) = unvisited.pop() {
            if path.is_dir() {
                unvisited.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.is_file() && path.extension().is_some_and(|extension| extension == "md")
            {
                pages.push(path);
            }
        }
        pages
    }
}
