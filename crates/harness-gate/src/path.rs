//! Paths as text. `std::path` would take `/a/./b` for `/a/b`, and `/a/../b` to be inside `/a`.

/// Whether `path` is absolute, with no empty, `.` or `..` segment.
pub(crate) fn is_clean(path: &str) -> bool {
    path.strip_prefix('/').is_some_and(|rest| {
        rest.is_empty() || rest.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
    })
}

/// An absolute path with no empty or `.` segment, in which each `..` has removed the name before it.
///
/// It is what a [`Requirement::path`](crate::Requirement::path) holds. It follows no link, and leaves a
/// relative path as it is.
///
/// ```
/// assert_eq!(harness_gate::clean_path("/ws//src/../a.txt"), "/ws/a.txt");
/// ```
pub fn clean_path(path: &str) -> String {
    if !path.starts_with('/') {
        return path.to_owned();
    }
    let mut clean = String::with_capacity(path.len());
    for segment in path.split(['/']) {
        match segment {
            "" | "." => {}
            ".." => clean.truncate(clean.rfind('/').unwrap_or(0)),
            name => clean.extend(["/", name]),
        }
    }
    if clean.is_empty() { "/".to_owned() } else { clean }
}

/// Whether `path` is `folder` or lies below it. Both are clean.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || folder == "/")
}
