//! Finds and opens transcripts.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use harness_engine::Replay;
use walkdir::WalkDir;

use crate::error::{Context, Error, Result};
use crate::hook::Agent;

const RECENT: Duration = Duration::from_hours(30 * 24);
const MAX_RECENT: usize = 200;

/// The files among `paths`, and those under the folders. With none, the user's own latest.
pub(super) fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if !paths.is_empty() {
        let each = |path: &PathBuf| if path.is_dir() { under(path) } else { vec![path.clone()] };
        let files: Vec<_> = paths.iter().flat_map(each).collect();
        return Some(files)
            .filter(|it| !it.is_empty())
            .ok_or(Error::new("there is no .json or .jsonl file there"));
    }
    let folders = [Agent::Claude.home()?.join("projects"), Agent::Codex.home()?.join("sessions")];
    let age =
        |file: &PathBuf| Some(file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default());
    let logs = folders
        .iter()
        .flat_map(|it| under(it))
        .filter(|it| it.extension().is_some_and(|it| it == "jsonl"));
    let mut recent: Vec<_> =
        logs.filter_map(|it| Some((age(&it).filter(|age| *age < RECENT)?, it))).collect();
    recent.sort();
    if recent.is_empty() {
        let [claude, codex] = folders.each_ref().map(|it| it.display());
        return Err(Error::new(format_args!(
            "there is no transcript of the last 30 days in {claude} or {codex}: name one"
        )));
    }
    Ok(recent.into_iter().take(MAX_RECENT).map(|(_, file)| file).collect())
}

pub(super) fn read(path: &Path, root: Option<&Path>) -> Result<Replay> {
    let file: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(fs::File::open(path).context(format_args!("{}: cannot read it", path.display()))?)
    };
    Replay::read(file, root).context(path.display())
}

fn under(folder: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(|it| it.into_path());
    files
        .filter(|it| it.is_file() && it.extension().is_some_and(|it| it == "json" || it == "jsonl"))
        .collect()
}
