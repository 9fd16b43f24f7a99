//! Which files' contents a call of git can print.

use crate::lists::is_listed;
use crate::programs::{Call, Place, Role};
use crate::survey::{GitRead, Shows};
use crate::syntax::Word;

/// Flags that print a patch. Those that select by its text would tell a secret piece by piece.
const PATCHES: &str = "-c -p -u -G -I -S -U -W --binary --cc --check --color-words --diff-merges \
    --function-context --patch --patch-with-stat --unified --word-diff --word-diff-regex";
/// Flags that print something else where a patch is the default.
const SUMMARIES: &str = "-s --compact-summary --dirstat --name-only --name-status --no-patch \
    --numstat --quiet --raw --shortstat --stat --summary";
/// Flags that take in commits, or sides of a merge, that the operands do not select.
const WIDENING: &str = "-c -g -m --all --ancestry-path --boundary --branches --cc --diff-merges \
    --first-parent --full-history --merge-base --not --reflog --remotes --tags --walk-reflogs \
    --simplify-by-decoration";
const COUNTS: &str = "-# -n --max-count";
/// Flags that have no say in which commits come first.
const LAYOUT: &str = "-p -u -U --abbrev-commit --color --date --decorate --follow --format \
    --no-color --no-ext-diff --oneline --patch --pretty --stat --unified";

/// `subcommand` is a name in the table, without `git`.
pub(super) fn reads(subcommand: &str, call: &Call<'_>) -> Vec<GitRead> {
    let by_flag = call.has(PATCHES);
    let by_default = by_flag || !call.has(SUMMARIES);
    let only = |shows| GitRead { shows, ..GitRead::default() };
    let settings = |keys: &[&str]| {
        let operands = keys.iter().map(|&key| key.to_owned()).collect();
        vec![GitRead { operands, ..only(Shows::Settings) }]
    };
    let shows = match subcommand {
        "remote" if !call.has("-v --verbose") => return Vec::new(),
        "remote" | "remote get-url" | "remote show" => return settings(&["remote.", "url."]),
        "config" | "config get" => {
            let key = call.arguments.iter().find(|_| !call.has("--get-regexp"));
            return settings(&[key.map_or("", |key| key.text)]);
        }
        "status" if call.has("-v") => return vec![only(Shows::Staged), only(Shows::Diff)],
        "grep" if call.has("--untracked") => Shows::Untracked,
        "grep" => Shows::Grep,
        "cat-file" if !call.has("-e -s -t") => Shows::Blobs,
        "show" if !by_default => Shows::Blobs,
        "diff" if !by_default || call.has("--no-index") => return Vec::new(),
        "stash show" if by_default => Shows::Stash,
        "range-diff" => Shows::History,
        "diff" | "show" if call.has(WIDENING) => Shows::History,
        "diff" if call.has("--cached --staged") => Shows::Staged,
        "diff" => Shows::Diff,
        "show" => Shows::Objects,
        "log" | "whatchanged" if by_flag => match (call.has(WIDENING), call.has("--follow")) {
            (true, true) => return vec![only(Shows::History)],
            (true, false) => Shows::History,
            (false, true) => Shows::Followed,
            (false, false) => Shows::Log,
        },
        "diff-files" | "diff-index" | "diff-tree" | "reflog" | "reflog show" | "stash list"
            if by_flag =>
        {
            Shows::History
        }
        _ => return Vec::new(),
    };
    let mut read = with_operands(only(shows), call);
    if subcommand == "cat-file" && read.operands.len() > 1 {
        // The first is the object's type.
        read.operands.remove(0);
    }
    let is_layout = |name: &str| [COUNTS, LAYOUT].iter().any(|it| is_listed(it, name));
    let has_globs = call.arguments.iter().any(|argument| argument.word.glob.is_some());
    if let Some(count) = call.given(COUNTS).last() {
        // In a group such as `-p3`, that gives no number.
        let digits = count.value.unwrap_or(count.word.text.trim_start_matches('-'));
        let is_exact = !has_globs && call.flags.iter().all(|flag| is_layout(flag.name));
        read.count = digits.parse().ok().filter(|_| is_exact);
        // With a count, `git show` walks as `git log` does.
        if read.count.is_none() && shows == Shows::Objects {
            read.shows = Shows::History;
        }
    }
    vec![read]
}

/// A call that no entry accepts, but that looks as if it prints files.
pub(super) fn likely_read(arguments: &[Word]) -> Option<GitRead> {
    let has = |list: &str| {
        arguments
            .iter()
            .any(|word| is_listed(list, word.text.split('=').next().unwrap_or_default()))
    };
    let prints = has("archive cat-file format-patch grep range-diff show")
        || (has("diff") && !has(SUMMARIES))
        || (has("diff diff-files diff-index diff-tree log reflog whatchanged") && has(PATCHES));
    prints.then(GitRead::default)
}

fn with_operands(mut read: GitRead, call: &Call<'_>) -> GitRead {
    let operands = call.arguments.iter().filter(|argument| argument.place == Place::Operand);
    let mut has_pattern_later = false;
    for (index, operand) in operands.enumerate() {
        if call.before_dashes == Some(index) {
            // In `git grep -- PATTERN REVISION`, the dashes only end the flags.
            has_pattern_later = *operand.role == Role::Text;
            read.paths_from = (!has_pattern_later).then_some(read.operands.len());
        }
        for (text, glob) in operand.word.spellings().filter(|_| *operand.role == Role::Revision) {
            // The shell may expand a glob to a folder, all of which git then takes.
            let below = glob.filter(|_| !text.starts_with(':')).map(|_| format!("{text}/*"));
            read.operands.extend([text.into_owned()].into_iter().chain(below));
        }
    }
    if call.before_dashes.is_some() && read.paths_from.is_none() && !has_pattern_later {
        read.paths_from = Some(read.operands.len());
    }
    read
}
