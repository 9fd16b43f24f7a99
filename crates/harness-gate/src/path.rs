//! Paths as text. `std::path` would take `/a/./b` for `/a/b`, and `/a/../b` to be inside `/a`.

/// Whether `path` is absolute, with no empty, `.` or `..` segment.
pub(crate) fn is_clean(path: &str) -> bool {
    path.strip_prefix('/').is_some_and(|rest| {
        rest.is_empty() || rest.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
    })
}

/// Cleans an absolute path. A relative one is left as it is, and so stays unclean.
pub(crate) fn clean(path: &str) -> String {
    if !path.starts_with('/') {
        return path.to_owned();
    }
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    format!("/{}", segments.join("/"))
}

/// Whether `path` is `folder` or lies below it. Both are clean.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || folder == "/")
}
