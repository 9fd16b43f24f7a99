//! Finds which of the paths that rules name go through a symbolic link, with few looks at the disk.

use std::fs;

use foldhash::HashMap;

use crate::paths;
use crate::wildcard::fold;

/// After this many looks into one folder, to list it costs less than to go on.
const LOOKS_BEFORE_LISTING: usize = 64;
const MAX_LISTED: usize = 16_384;

/// What has been seen below each folder that paths start from.
#[derive(Default)]
pub(super) struct Links(Vec<(String, Entry)>);

enum Entry {
    Link,
    Missing,
    Other(Folder),
}

#[derive(Default)]
struct Folder {
    /// Where in `entries` each name is.
    seen: HashMap<String, usize>,
    entries: Vec<Entry>,
    /// Each name as a file system that ignores case takes it, and whether it may be a link.
    listing: Option<HashMap<String, bool>>,
}

impl Links {
    /// Whether `start` or any name of `rest` below it is one. Neither has a `..`.
    pub(super) fn is_one_in(&mut self, start: &str, rest: &str) -> bool {
        let known = self.0.iter().position(|(known, _)| known == start).unwrap_or_else(|| {
            let is_linked = start != "/" && self.is_one_in("/", start);
            let entry = if is_linked { Entry::Link } else { Entry::Other(Folder::default()) };
            self.0.push((start.to_owned(), entry));
            self.0.len() - 1
        });
        let Some((_, first)) = self.0.get_mut(known) else { return true };
        let mut entry = first;
        for (depth, name) in paths::names(rest).enumerate() {
            let Entry::Other(folder) = entry else { break };
            let path = || paths::names(rest).take(depth).fold(start.to_owned(), below);
            let Some(next) = folder.entry(name, path) else { return false };
            entry = next;
        }
        matches!(entry, Entry::Link)
    }
}

impl Folder {
    /// `None` if the listing does not have it.
    fn entry(&mut self, name: &str, path: impl Fn() -> String) -> Option<&mut Entry> {
        let may_be_link = match &self.listing {
            Some(listing) => *listing.get(&*fold(name))?,
            None => true,
        };
        let at = self.seen.get(name).copied().unwrap_or_else(|| {
            let look = || fs::symlink_metadata(below(path(), name)).map(|it| it.is_symlink());
            self.entries.push(match if may_be_link { look() } else { Ok(false) } {
                Ok(true) => Entry::Link,
                Ok(false) => Entry::Other(Self::default()),
                Err(_) => Entry::Missing,
            });
            if self.entries.len() == LOOKS_BEFORE_LISTING {
                self.listing = list(&path());
            }
            self.seen.insert(name.to_owned(), self.seen.len());
            self.seen.len() - 1
        });
        self.entries.get_mut(at)
    }
}

/// `None` if it cannot be listed whole.
fn list(folder: &str) -> Option<HashMap<String, bool>> {
    let mut listing = HashMap::default();
    for (count, entry) in fs::read_dir(folder).ok()?.enumerate() {
        let entry = entry.ok().filter(|_| count < MAX_LISTED)?;
        let name = fold(&entry.file_name().to_string_lossy()).into_owned();
        *listing.entry(name).or_default() |= !entry.file_type().is_ok_and(|it| !it.is_symlink());
    }
    Some(listing)
}

fn below(folder: String, name: &str) -> String {
    [folder.trim_end_matches('/'), "/", name].concat()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::{LOOKS_BEFORE_LISTING, Links};

    #[test]
    fn a_link_is_found_however_many_names_were_asked_about_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::fs::create_dir_all(top.join("real/inner")).unwrap();
        for link in ["Link", "real/inner/link"] {
            std::os::unix::fs::symlink("nowhere", top.join(link)).unwrap();
        }
        let top = top.to_str().unwrap();
        for earlier in [0, LOOKS_BEFORE_LISTING - 1, LOOKS_BEFORE_LISTING, 1000] {
            let mut links = Links::default();
            assert!((0..earlier).all(|name| !links.is_one_in(top, &format!("{name}/a"))));
            for rest in ["Link", "./Link/a", "real/inner/link", "real//inner/link/a"] {
                assert!(links.is_one_in(top, rest), "{rest} after {earlier}");
            }
            for rest in ["", "real", "real/inner/other", "missing/Link"] {
                assert!(!links.is_one_in(top, rest), "{rest} after {earlier}");
            }
            assert!(links.is_one_in(&format!("{top}/Link"), "a"));
        }
    }
}
