//! Tells a git command's revisions from its pathspecs.

use std::path::Path;

use super::run::{Failure, git};

/// A query's operands, told apart.
#[derive(Default)]
pub(super) struct Selection<'a> {
    pub(super) revisions: Vec<&'a str>,
    /// The revisions as commit ids, with `^` before those that are left out.
    pub(super) commits: Vec<String>,
    pub(super) paths: Vec<&'a str>,
}

impl<'a> Selection<'a> {
    /// `None` if git cannot tell them apart, or one is an object whose path is not known.
    /// `takes_files` says that the command prints a `revision:file` and nothing below it.
    pub(super) fn of(
        operands: &'a [String],
        paths_from: Option<usize>,
        takes_files: bool,
        folder: &Path,
    ) -> Result<Option<Self>, Failure> {
        let operands: Vec<&str> = operands.iter().map(String::as_str).collect();
        if operands.iter().any(|it| it.starts_with('-') || it.contains(['\n', '\0'])) {
            return Ok(None);
        }
        let parse = |words: &[&str]| match words {
            [] => Ok(Some(String::new())),
            _ => git(folder, ["rev-parse"].iter().chain(words).copied()),
        };
        let paths_from = match paths_from {
            Some(at) => at,
            // It repeats what is not a revision.
            None => {
                let Some(parsed) = parse(&operands)? else { return Ok(None) };
                let is_path = |word: &&str| !is_id(word) && parsed.lines().any(|it| it == *word);
                operands.iter().position(is_path).unwrap_or(operands.len())
            }
        };
        let Some((objects, paths)) = operands.split_at_checked(paths_from) else { return Ok(None) };
        let (files, revisions): (Vec<&str>, Vec<&str>) =
            objects.iter().partition(|object| object.contains(':'));
        let starts =
            files.iter().filter_map(|file| file.split(':').next()).filter(|it| !it.is_empty());
        let is_search = |file: &&str| file.starts_with(":/") || file.contains("^{");
        if (!files.is_empty() && !takes_files) || files.iter().any(is_search) {
            return Ok(None);
        }
        let Some(parsed) = parse(&revisions.iter().copied().chain(starts).collect::<Vec<_>>())?
        else {
            return Ok(None);
        };
        let commits: Vec<String> = parsed.lines().map(str::to_owned).collect();
        let peeled: Vec<_> = commits.iter().map(|id| format!("{id}^{{commit}}")).collect();
        let are_commits = commits.iter().all(|id| is_id(id.trim_start_matches('^')))
            && parse(&peeled.iter().map(String::as_str).collect::<Vec<_>>())?.is_some();
        Ok(are_commits.then(|| Self { revisions, commits, paths: paths.to_vec() }))
    }
}

fn is_id(word: &str) -> bool {
    matches!(word.len(), 40 | 64) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}
