//! How a call of grep, ripgrep or diff reads the folders that it is given.

use crate::programs::{Call, GivenFlag, Role};
use crate::survey::{Filter, Ignoring, Ripgrep, Search, Selection};
use crate::syntax::Word;

/// `None` if the call reads no file below its operands. `has_tree` says that its entry has a `tree`.
pub(super) fn of_call(
    name: &str,
    call: &Call<'_>,
    has_tree: bool,
    expands_braces: bool,
) -> Option<Search> {
    let values = |names| call.given(names).filter_map(|flag| flag.value);
    let search = |filter, follows_links| Search { filter, depth: None, follows_links };
    match name {
        "grep" | "egrep" | "fgrep" => {
            let filter = Filter::Grep(
                call.flags.iter().flat_map(|flag| selections(flag, expands_braces)).collect(),
            );
            (has_tree || call.has("-r --recursive")).then(|| search(filter, has_tree))
        }
        "rg" if call.has("--files --type-list --version") => None,
        "rg" => {
            let depth = values("-d --max-depth --maxdepth").last().and_then(|it| it.parse().ok());
            Some(Search { depth, ..search(Filter::Ripgrep(ripgrep(call)), has_tree) })
        }
        "diff" => {
            let excluded = call
                .given("-x --exclude")
                .flat_map(|flag| expanded(flag, expands_braces))
                .collect();
            let depth = (!call.has("-r --recursive")).then_some(1);
            Some(Search { depth, ..search(Filter::Diff(excluded), true) })
        }
        "git diff" => call.has("--no-index").then(Search::default),
        "gofmt" => Some(search(Filter::Grep(vec![Selection::Include("*.go".into())]), false)),
        "find" => None,
        _ => has_tree.then(|| search(Filter::None, true)),
    }
}

/// Whether a search that is given no path reads its input, and not the working directory.
pub(super) fn reads_input(name: &str, call: &Call<'_>, is_piped: bool) -> bool {
    // Once it has read its patterns from there, ripgrep goes back to the folder.
    name == "rg" && is_piped && !call.has("-f --file")
}

/// A call that no entry accepts, but that looks like a search of folders.
pub(super) fn is_likely(program: &str, arguments: &[Word]) -> bool {
    let recurses = |word: &Word| match word.text.strip_prefix("--") {
        Some(long) => ["rec", "de", "dir"].iter().any(|start| long.starts_with(start)),
        None => word.text.starts_with('-') && word.text.contains(['r', 'R', 'd']),
    };
    match program {
        "ack" | "ag" | "rg" | "ug" | "ugrep" | "rgrep" => true,
        "diff" | "egrep" | "fgrep" | "ggrep" | "grep" => arguments.iter().any(recurses),
        _ => false,
    }
}

pub(super) fn is_searched(role: &Role) -> bool {
    matches!(role, Role::Read | Role::Tree | Role::Rewrite)
}

fn selections(flag: &GivenFlag<'_>, expands_braces: bool) -> Vec<Selection> {
    let selection = match flag.name {
        "--include" => Selection::Include,
        "--exclude" => Selection::Exclude,
        "--exclude-dir" => Selection::ExcludeFolder,
        // It excludes more. But if it comes first, a later `--include` no longer leaves the rest out.
        "--exclude-from" => return vec![Selection::Exclude(String::new())],
        _ => return Vec::new(),
    };
    expanded(flag, expands_braces || flag.name == "--include").into_iter().map(selection).collect()
}

/// A flag's value, or those that the shell makes of a list in braces.
fn expanded(flag: &GivenFlag<'_>, expands_braces: bool) -> Vec<String> {
    let before = flag.word.text.len() - flag.value.map_or(0, str::len);
    flag.word
        .spellings()
        .take(if expands_braces { usize::MAX } else { 1 })
        .filter_map(|(text, _)| Some(text.get(before..)?.to_owned()))
        .collect()
}

fn ripgrep(call: &Call<'_>) -> Ripgrep {
    const LOOSENING: &str =
        "-u --no-ignore --no-ignore-dot --no-ignore-parent --no-ignore-vcs --no-require-git";
    let glob = |flag: &GivenFlag<'_>| Some((flag.value?.to_owned(), flag.name == "--iglob"));
    Ripgrep {
        hidden: call.has("-. --hidden") || call.given("-u").count() > 1,
        ignoring: if call.has(LOOSENING) { Ignoring::Loosened } else { Ignoring::AsUsual },
        globs: call.given("-g --glob --iglob").filter_map(glob).collect(),
        types: call.given("-t --type").filter_map(|flag| Some(flag.value?.to_owned())).collect(),
        shown_as: String::new(),
    }
}
