//! Checks that an argument of gh's leaves it with its usual host, and with a request that only reads.

/// Not a URL, and no `@{…}` either. It is the same for a branch, a remote and a build's configuration.
pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte))
        && !text.contains("..")
}

/// `OWNER/NAME`. With a third part, the first is a host.
pub(super) fn is_repository(text: &str) -> bool {
    is_name(text) && text.matches('/').count() == 1
}

/// A number, a branch, a tag, or a page of GitHub's own.
pub(super) fn is_item(text: &str) -> bool {
    is_name(text.strip_prefix("https://github.com/").unwrap_or(text).trim_start_matches('#'))
}

/// A path of the REST API. An escape in it could hide a protected file's name.
pub(super) fn is_endpoint(text: &str) -> bool {
    let path = endpoint_path(text).replace(['{', '}'], "").replace("...", "-");
    is_name(&path.replace(":owner", "a").replace(":repo", "a"))
        && path != "graphql"
        && !text.contains("://")
}

pub(crate) fn endpoint_path(text: &str) -> &str {
    text.strip_prefix('/').unwrap_or(text).split('?').next().unwrap_or_default()
}

/// Any other header could change the method or the host.
pub(super) fn is_header(text: &str) -> bool {
    let name = text.split(':').next().unwrap_or_default().to_ascii_lowercase();
    matches!(name.as_str(), "accept" | "x-github-api-version") && !text.contains('\n')
}
