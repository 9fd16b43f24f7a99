//! The variables that a command may set for itself. Most others can make a program run another.

const ANY_PLAIN_VALUE: &str = "CARGO_INCREMENTAL CARGO_TERM_COLOR CGO_ENABLED CI CLICOLOR COLUMNS \
    FORCE_COLOR GIT_OPTIONAL_LOCKS GOARCH GOMAXPROCS GOOS NO_COLOR PYTHONDONTWRITEBYTECODE \
    PYTHONHASHSEED PYTHONUNBUFFERED RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS TZ";

pub(super) fn loads_project_code(assignment: &str) -> bool {
    matches!(assignment.strip_prefix("PYTHONPATH="), Some("." | "src" | "./src"))
}

pub(super) fn is_harmless(assignment: &str) -> bool {
    let Some((name, value)) = assignment.split_once('=') else { return false };
    match name {
        // In other encodings, a byte of one character can be a quote or a backslash.
        "LANG" | "LC_ALL" | "LC_COLLATE" => {
            matches!(value, "C" | "POSIX" | "C.UTF-8" | "en_US.UTF-8")
        }
        "GIT_PAGER" | "PAGER" => matches!(value, "" | "cat"),
        "NODE_ENV" => matches!(value, "test" | "development"),
        "RUSTFLAGS" | "RUSTDOCFLAGS" => matches!(value, "-D warnings" | "-Dwarnings"),
        _ => {
            ANY_PLAIN_VALUE.split(' ').any(|listed| listed == name)
                && value
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-=,:".contains(&byte))
        }
    }
}
