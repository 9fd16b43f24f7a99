//! The variables that a command may set for itself. Most others can make a program run another.

use crate::lists::is_listed;

const ANY_PLAIN_VALUE: &str = "CARGO_INCREMENTAL CARGO_TERM_COLOR CGO_ENABLED CI CLICOLOR COLUMNS \
    FORCE_COLOR GIT_OPTIONAL_LOCKS GOARCH GOMAXPROCS GOOS NO_COLOR PYTHONDONTWRITEBYTECODE \
    PYTHONHASHSEED PYTHONUNBUFFERED RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS TZ";

const GO_FLAGS: &str = "-buildvcs=false -count=# -failfast -mod=mod -mod=readonly -mod=vendor -p=# \
    -parallel=# -race -short -tags=# -timeout=# -trimpath -v";
const NODE_OPTIONS: &str = "--enable-source-maps --experimental-vm-modules --max-old-space-size=# \
    --max-semi-space-size=# --max_old_space_size=# --no-deprecation --no-warnings \
    --openssl-legacy-provider --stack-trace-limit=# --trace-deprecation --trace-warnings";

/// Names in capitals are those that programs look for, unless they are made of these words.
const ORDINARY_WORDS: &str = "after base before branch code commit count current dest diff dir dirs \
    dst end exit ext file files first folder hash head id item key label last len line lines list log \
    main max min mod module msg my n name new num old out output pat path pattern pkg pr prev query rc \
    ref repo result rev root sha size spec src start status sub suffix tag target test tests text title \
    total val value var word";
/// Made of those words, and still obeyed by a shell or a program.
const OBEYED: &str = "LINES PATH";
/// The names in lower case that mean something to bash or zsh.
const SHELLS_OWN: &str = "aliases argv auto_resume builtins cdpath commands dirstack fignore fpath \
    funcstack functions galiases histchars history keymaps mailpath manpath match mbegin mend \
    module_path modules nameddirs options parameters path pipestatus prompt psvar reply saliases \
    signals status terminfo userdirs watch widgets";

/// Whether setting a variable changes nothing but its own value. Any other may be exported already, or
/// be one that the shell obeys, as it does `PATH`, or evaluates, as it does `RANDOM`.
pub(super) fn is_ordinary(name: &str) -> bool {
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if name.contains(|c: char| c.is_ascii_uppercase()) {
        let is_plain = |word: &str| {
            let word = word.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
            is_listed(ORDINARY_WORDS, &word) || (word.len() == 1 && !name.contains('_'))
        };
        return is_name && !is_listed(OBEYED, name) && name.split('_').all(is_plain);
    }
    let is_a_tools =
        ["chpwd", "dis_", "npm_", "periodic_", "precmd", "preexec", "yarn_", "zle_", "zsh"]
            .iter()
            .any(|start| name.starts_with(start));
    is_name && !is_a_tools && !name.ends_with("proxy") && !is_listed(SHELLS_OWN, name)
}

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
        "APP_ENV" | "MIX_ENV" | "NODE_ENV" | "RACK_ENV" | "RAILS_ENV" => {
            matches!(value, "dev" | "development" | "test" | "testing")
        }
        "GOFLAGS" => are_among(value, GO_FLAGS),
        "NODE_OPTIONS" => are_among(value, NODE_OPTIONS),
        "RUSTFLAGS" | "RUSTDOCFLAGS" => matches!(value, "-D warnings" | "-Dwarnings"),
        _ => is_listed(ANY_PLAIN_VALUE, name) && is_plain(value),
    }
}

/// A `#` in the list stands for any plain value.
fn are_among(flags: &str, list: &str) -> bool {
    flags.split(' ').filter(|flag| !flag.is_empty()).all(|flag| {
        let valued = flag.split_once('=').filter(|(_, value)| is_plain(value));
        (is_listed(list, flag) && is_plain(flag))
            || valued.is_some_and(|(name, _)| is_listed(list, &format!("{name}=#")))
    })
}

fn is_plain(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-=,:".contains(&byte))
}
