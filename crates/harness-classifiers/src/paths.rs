//! Paths as text, before any symbolic link is followed.

use std::path::Path;

use harness_gate::clean_path;

/// `path` as seen from `folder`. A `..` stays, since only the file system knows where it leads.
pub(crate) fn join(folder: &str, path: &str) -> String {
    if path.starts_with('/') { path.to_owned() } else { [folder, "/", path].concat() }
}

pub(crate) fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    // With a lone character it would search by blocks, which for short names is slower.
    path.split(['/']).filter(|name| !matches!(*name, "" | "."))
}

pub(crate) fn base_name(path: &str) -> &str {
    names(path).next_back().unwrap_or_default()
}

pub(crate) fn climbs(path: &str) -> bool {
    names(path).any(|name| name == "..")
}

/// An absolute path in which each `..` has removed the name before it.
pub(crate) fn clean(path: &str) -> String {
    if path.starts_with('/') { clean_path(path) } else { clean_path(&["/", path].concat()) }
}

/// What follows `root` in `path`, if both are absolute and `path` starts with it.
pub(crate) fn after<'a>(root: &str, path: &'a str) -> Option<&'a str> {
    if !root.starts_with('/') || !path.starts_with('/') {
        return None;
    }
    names(root).try_fold(path, |rest, name| {
        let rest = rest.trim_start_matches('/').strip_prefix(name)?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    })
}

/// Like [`after`], if no `..` leaves the root on the way.
pub(crate) fn inside<'a>(root: &str, path: &'a str) -> Option<&'a str> {
    let rest = after(root, path)?;
    let step =
        |depth: usize, name| if name == ".." { depth.checked_sub(1) } else { Some(depth + 1) };
    names(rest).try_fold(0, step)?;
    // These are no part of any workspace, and bash opens a socket for `/dev/tcp/…`.
    let is_kernel = root == "/" && names(rest).any(|name| matches!(name, "dev" | "proc" | "sys"));
    (!is_kernel).then_some(rest)
}

/// An absolute path with the links in its existing part followed.
pub(crate) fn physical(path: &str) -> Option<String> {
    Path::new(path).ancestors().find_map(|existing| {
        let real = existing.canonicalize().ok()?;
        let rest = Path::new(path).strip_prefix(existing).ok()?;
        Some(clean(real.join(rest).to_str()?))
    })
}

/// The length of the start of `path` that is another name for the real folder `root`.
pub(crate) fn alias_length(root: &str, path: &str) -> Option<usize> {
    let mut starts = real_starts(path).take_while(|(start, _)| !climbs(start));
    starts.find(|(_, real)| real == root).map(|(start, _)| start.len())
}

/// Each start of an absolute path that exists, with where it leads.
pub(crate) fn real_starts(path: &str) -> impl Iterator<Item = (&str, String)> {
    const MAX_DEPTH: usize = 32;
    let ends = path.match_indices('/').map(|(at, _)| at).skip(1).chain([path.len()]);
    // What these lead to depends on the process that asks.
    let is_fixed = |real: &Path| !real.starts_with("/proc") && !real.starts_with("/dev");
    ends.take(MAX_DEPTH).map(|end| path.split_at(end).0).map_while(move |start| {
        let real = Path::new(start).canonicalize().ok().filter(|real| is_fixed(real))?;
        start.starts_with('/').then_some((start, real.into_os_string().into_string().ok()?))
    })
}
