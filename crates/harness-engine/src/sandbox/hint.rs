//! Tells a model when the sandbox is what stopped its command, and how to ask for more.

use std::path::Path;

use crate::config::places;

/// What a model puts on a command's first line to ask for a run outside the sandbox.
const MARKER: &str = "# unconfined";

const HINT: &str = "the sandbox may have stopped this: it has no network, Unix sockets or home folder, \
    and keeps git's state, settings and all outside the workspace from being changed. To ask the user \
    for a run outside it, send the command again with `# unconfined` as its first line.";

/// Next to nothing else causes these, so they count even where a pipe has hidden the failure.
const SURE_SIGNS: [&str; 8] = [
    "read-only file system",
    "erofs",
    "network is unreachable",
    "enetunreach",
    "eai_again",
    "temporary failure in name resolution",
    "could not resolve",
    "couldn't resolve",
];
const SIGNS_IN_A_FAILURE: [&str; 10] = [
    "device or resource busy",
    "ebusy",
    "operation not permitted",
    "eperm",
    "connection refused",
    "econnrefused",
    "couldn't connect",
    "could not connect",
    "cannot connect",
    "no such process",
];

/// One line for the model, if the end of a confined command's `output` says that the sandbox stopped it.
pub fn sandbox_hint(output: &str, has_failed: bool, workspace: &Path) -> Option<&'static str> {
    let home = places::home().map(|home| home.join("").to_string_lossy().into_owned());
    let misses_home = |line: &str| {
        line.contains("No such file")
            && home.as_ref().is_some_and(|home| line.contains(home))
            && !line.contains(&*workspace.to_string_lossy())
    };
    let text = output.to_lowercase();
    let has = |sign: &&str| {
        let is_word = |at: usize| !text.split_at(at).0.ends_with(char::is_alphanumeric);
        text.match_indices(sign).any(|(at, _)| is_word(at))
    };
    let explains_failure = || SIGNS_IN_A_FAILURE.iter().any(has) || output.lines().any(misses_home);
    (SURE_SIGNS.iter().any(has) || has_failed && explains_failure()).then_some(HINT)
}

pub(crate) fn asks_to_leave(command: &str) -> bool {
    command.trim_start().lines().next().is_some_and(|line| line.trim_end() == MARKER)
}
