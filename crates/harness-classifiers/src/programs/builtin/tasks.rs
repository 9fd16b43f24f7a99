//! Task runners, and linters that belong to no one language. A task is judged by its name.

use super::entry::{Entry, builds};

pub(super) const ENTRIES: &[Entry] = &[
    builds("make|gmake", "task*").flags_anywhere(&[
        "-B -k -n -s -C=directory -j=count --jobs=?count --no-print-directory --silent",
    ]),
    builds("make|gmake", "task*").flags_anywhere(&["-k -s -C=directory -j=?count"]),
    builds("just|task", "task task*"),
    builds("just|task", "").requires("-l --list"),
    builds("mise run", "task"),
    // What comes before `--` is a tool to install, and the command is what follows it.
    builds("mise exec|x", "tool").requires("--"),
    builds("shellcheck", "read*").flags_anywhere(&["-x -e=text -f=text -s=text -S=text"]),
    builds("actionlint|yamllint|markdownlint", "read*"),
];
