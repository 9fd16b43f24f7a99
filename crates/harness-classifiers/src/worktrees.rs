//! The other working trees of a workspace's repository.

use std::fs;
use std::path::{Path, PathBuf};

use crate::survey::text_of;

const MAX_WORKTREES: usize = 256;

/// The linked worktrees, as they really are, if `root` is the top of one of the repository's trees.
///
/// It starts no git, which would obey the repository.
pub(crate) fn linked(root: &str) -> Vec<String> {
    let marker = Path::new(root).join(".git");
    let records = match marker.symlink_metadata() {
        Ok(found) if found.is_dir() => Some(marker.join("worktrees")),
        _ => record_of(&marker).and_then(|record| Some(record.parent()?.to_owned())),
    };
    let records = records.and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    let top = |record: PathBuf| {
        let marker = named_in(&record.join("gitdir"), "")?;
        (record_of(&marker)? == record).then(|| Some(marker.parent()?.to_str()?.to_owned()))?
    };
    let mut tops: Vec<_> =
        records.take(MAX_WORKTREES).filter_map(|record| top(record.ok()?.path())).collect();
    tops.retain(|top| top != root);
    tops.sort_unstable();
    tops
}

/// Where the repository keeps the worktree with this `.git` file. Either could have come in an archive
/// and name any folder, so each must name the other.
fn record_of(marker: &Path) -> Option<PathBuf> {
    let record = named_in(marker, "gitdir: ")?;
    let is_mutual = named_in(&record.join("gitdir"), "")? == marker && marker.ends_with(".git");
    (is_mutual && record.parent()?.ends_with("worktrees")).then_some(record)
}

fn named_in(file: &Path, label: &str) -> Option<PathBuf> {
    file.parent()?.join(text_of(file)?.strip_prefix(label)?.trim_end()).canonicalize().ok()
}
