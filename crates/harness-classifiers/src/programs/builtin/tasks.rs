//! Task runners, and linters that belong to no one language. A task is judged by its name.

use super::{Entry, builds};

pub(super) const ENTRIES: &[Entry] = &[
    builds("make|gmake", "task*")
        .flags(&["-B -k -n -s -C=directory -j=text --jobs=?text --no-print-directory --silent"]),
    builds("make|gmake", "task*").flags(&["-k -s -C=directory -j=?text"]),
    builds("just|task", "task task*"),
    builds("just|task", "").requires("-l --list"),
    builds("mise run", "task"),
    builds("mise exec|x", "tool"),
    builds("shellcheck", "read*").flags(&["-x -e=text -f=text -s=text -S=text"]),
    builds("actionlint|yamllint|markdownlint", "read*"),
];
