//! Which paths an argument can stand for, if it is a URL.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::paths;

/// `None` if the text is no URL. `may_be_saved` says that its program names a download after it.
pub(super) fn paths_in(text: &str, may_be_saved: bool) -> Option<Vec<Cow<'_, str>>> {
    let (scheme, rest) = text.split_once("://")?;
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.:".contains(&byte));
    // To a program that takes it as a path, `a://../b` is `b`.
    if !is_scheme || paths::climbs(rest) {
        return None;
    }
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let paths = if scheme.to_ascii_lowercase().ends_with("file") {
        vec![rest.strip_prefix("localhost").unwrap_or(rest)]
    } else if let Some(relative) = rest.strip_prefix('/') {
        // With no host it is local. To some, `sqlite:///a.db` starts from the working directory.
        vec![rest, relative]
    } else {
        let name = rest.split_once('/').map(|(_, path)| paths::base_name(path));
        name.filter(|_| may_be_saved).into_iter().collect()
    };
    Some(paths.into_iter().map(|path| percent_decode_str(path).decode_utf8_lossy()).collect())
}
