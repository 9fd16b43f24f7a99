//! git. No flag here starts a pager, an external diff or an editor, or writes a file.
//!
//! `=?` is only for a flag that never takes the next word. An operand narrows what git shows, so a
//! value that is taken for one would hide the rest.

use super::entry::{Entry, reads};
use crate::finding::Concern::{GitState, Network};

const DIFF: &str = "-a -b -D -p -R -s -u -w -W -z -B=?text -C=?text -M=?text -U=?text -G=text \
    -S=text --abbrev=?text --binary --check --color=?text --color-moved=?text --color-words=?text \
    --compact-summary --diff-algorithm=text --diff-filter=text --dirstat=?text --exit-code \
    --find-copies=?text --find-renames=?text --full-index --function-context --histogram \
    --ignore-all-space --ignore-blank-lines --ignore-cr-at-eol --ignore-space-at-eol \
    --ignore-space-change --ignore-submodules=?text --minimal --name-only --name-status \
    --no-color --no-ext-diff --no-patch --no-prefix --no-renames --no-textconv --numstat --patch \
    --patch-with-stat --patience --pickaxe-regex --quiet --raw --relative=?list --shortstat \
    -I=text --dst-prefix=text --inter-hunk-context=text --src-prefix=text --stat-width=text \
    --word-diff-regex=text --stat=?text --submodule=?{log,short} --summary --text --unified=?text \
    --word-diff=?text";

const HISTORY: &str = "-# -c -E -F -g -i -m -n=text -L=revision --abbrev-commit --after=text \
    --all --all-match --ancestry-path --author=text --author-date-order --before=text --boundary \
    --branches=?text --cc --cherry --cherry-mark --cherry-pick --children --committer=text \
    --count --date=text --date-order --decorate=?text --extended-regexp --first-parent --follow \
    --format=?text --full-history --graph --grep=text --invert-grep --left-only --left-right \
    --max-count=text --max-parents=?text --merges --no-abbrev-commit --no-decorate --no-merges \
    --no-notes --no-walk --not --oneline --parents --pretty=?text --reflog --regexp-ignore-case \
    --remotes=?text --reverse --right-only --simplify-by-decoration --since=text --skip=text \
    -P --diff-merges={1,c,cc,first-parent,m,off} --exclude=text --fixed-strings \
    --min-parents=?text --no-show-signature --objects --perl-regexp --relative-date --use-mailmap \
    --walk-reflogs --source --tags=?text --topo-order --until=text";

const REF_FORMAT: &str = "--color=?text --format=text --no-color --sort=text";
const REF_FILTERS: &str = "--contains=?text --merged=?text --no-contains=?text --no-merged=?text \
    --points-at=?text";
const BRANCH: &str = "-a -i -r -v --all --remotes --show-current --verbose";
const GREP: &str = "-a -c -E -F -h -H -i -I -l -L -n -o -p -P -q -v -w -W -z -A=text -B=text \
    -C=text --all-match --and --break --cached --color=?text --count --extended-regexp \
    --files-with-matches --fixed-strings --full-name --heading --ignore-case --line-number \
    -# -m=text --files-without-match --invert-match --only-matching --perl-regexp --show-function \
    --name-only --not --or --untracked --word-regexp";
const CONFIG: &str = "-z --bool --local --name-only --show-origin --show-scope";

pub(super) const ENTRIES: &[Entry] = &[
    reads("git", "subcommand")
        .flags_first(&[
            "-C=directory -P --no-pager --no-optional-locks",
            "-c={color.ui=false,color.ui=never,core.quotepath=false,core.quotepath=off}",
        ])
        .ungrouped(),
    reads("git", "").requires("--version"),
    reads("git version|count-objects", "").flags_anywhere(&["-v -H"]),
    reads("git status", "revision*").flags_anywhere(&[
        "-b -s -v -z -u=?text --ahead-behind --branch --ignored=?text --ignore-submodules=?text",
        "--long --no-renames --porcelain=?text --short --show-stash --untracked-files=?text",
    ]),
    reads("git diff", "revision*")
        .flags_anywhere(&[DIFF, "--cached --merge-base --ours --staged --theirs"]),
    reads("git diff", "read read").requires("--no-index").flags_anywhere(&[DIFF]),
    reads("git diff-tree|diff-index|diff-files", "revision*")
        .flags_anywhere(&[DIFF, "-r --cached --no-commit-id --root"]),
    reads("git log|show|rev-list|whatchanged|range-diff", "revision*")
        .flags_anywhere(&[DIFF, HISTORY]),
    reads("git reflog", "{HEAD}?").flags_anywhere(&[HISTORY]),
    reads("git reflog|stash show", "revision*").flags_anywhere(&[DIFF, HISTORY]),
    reads("git stash list", "").flags_anywhere(&[DIFF, HISTORY]),
    reads("git shortlog", "revision*").flags_anywhere(&[
        "-# -e -n -s --all --email --no-merges --numbered --since=text --summary --until=text",
    ]),
    reads("git blame|annotate", "revision*").flags_anywhere(&[
        "-e -f -l -n -p -s -t -w -C=?text -M=?text -L=text --date=text --line-porcelain",
        "--ignore-rev=text --porcelain --show-email --since=text",
    ]),
    reads("git grep", "text revision*").flags_anywhere(&[GREP]),
    reads("git grep", "revision*").requires("-e=text").flags_anywhere(&[GREP]),
    reads("git ls-files", "revision*").flags_anywhere(&[
        "-c -d -i -m -o -s -t -u -v -z --cached --deleted --directory --eol --error-unmatch",
        "--exclude-standard --full-name --ignored --modified --others --stage --unmerged",
        "--recurse-submodules",
    ]),
    reads("git ls-tree", "revision*")
        .flags_anywhere(&["-d -l -r -t -z --full-name --long --name-only"]),
    reads("git cat-file", "revision revision?").flags_anywhere(&["-e -p -s -t"]),
    reads("git rev-parse", "revision*").flags_anywhere(&[
        "-q --abbrev-ref=?text --absolute-git-dir --git-common-dir --git-dir --is-bare-repository",
        "--is-inside-work-tree --is-shallow-repository --quiet --short=?text --show-cdup",
        "--show-prefix --show-toplevel --symbolic-full-name --verify",
        "--git-path=text --show-superproject-working-tree",
    ]),
    reads("git merge-base", "text*").flags_anywhere(&["-a --all --fork-point --is-ancestor"]),
    reads("git cherry|name-rev", "text*").flags_anywhere(&["-v --name-only --tags"]),
    reads("git describe", "text*").flags_anywhere(&[
        "--abbrev=?text --all --always --contains --dirty --exact-match --long --match=text --tags",
    ]),
    reads("git check-ignore", "list*")
        .flags_anywhere(&["-n -q -v --no-index --non-matching --verbose"]),
    reads("git check-attr", "list*").flags_anywhere(&["-a --all"]),
    reads("git show-ref", "text*")
        .flags_anywhere(&["-d -q --hash --head --heads --quiet --tags --verify"]),
    reads("git for-each-ref", "text*").flags_anywhere(&[REF_FORMAT, REF_FILTERS, "--count=text"]),
    reads("git symbolic-ref", "text").flags_anywhere(&["-q --quiet --short"]),
    // With an operand and neither `--list` nor a filter, these two create a reference.
    reads("git branch", "").flags_anywhere(&[BRANCH, REF_FORMAT]),
    reads("git branch", "text*").requires("-l --list").flags_anywhere(&[
        BRANCH,
        REF_FORMAT,
        REF_FILTERS,
    ]),
    reads("git branch", "text*").requires(REF_FILTERS).flags_anywhere(&[BRANCH, REF_FORMAT]),
    reads("git tag", "").flags_anywhere(&[REF_FORMAT, "-n=?text"]),
    reads("git tag", "text*").requires("-l --list").flags_anywhere(&[
        REF_FORMAT,
        REF_FILTERS,
        "-n=?text",
    ]),
    reads("git tag", "text*").requires(REF_FILTERS).flags_anywhere(&[REF_FORMAT]),
    reads("git remote", "").flags_anywhere(&["-v --verbose"]),
    reads("git remote get-url", "text").flags_anywhere(&["--all --push"]),
    reads("git remote show", "text*").requires("-n"),
    reads("git show-branch", "text*").flags_anywhere(&["-a -r --all --list"]),
    reads("git bisect log", ""),
    reads("git notes|sparse-checkout list", ""),
    reads("git clean", "list*").requires("-n --dry-run").flags_anywhere(&["-d -x -X"]),
    reads("git apply", "read*")
        .requires("--check --numstat --stat --summary")
        .flags_anywhere(&["-R -v"]),
    reads("git hash-object", "read*"),
    reads("git worktree list", "").flags_anywhere(&["-v --porcelain"]),
    reads("git submodule", ""),
    reads("git submodule status", "list*").flags_anywhere(&["--recursive"]),
    reads("git config", "git-key").requires("--get --get-all --get-regexp").flags_first(&[CONFIG]),
    reads("git config", "").requires("--local").flags_first(&[CONFIG, "-l --list"]),
    reads("git config", "git-key").flags_first(&[CONFIG]),
    reads("git config get", "git-key").flags_first(&[CONFIG]),
    // These always ask. Their entries let "always" cover the plain use and no other.
    reads("git add", "revision*").flags_anywhere(&["-A -N -u -v --all --update"]).but(GitState),
    reads("git commit", "revision*")
        .requires("-m=text --message=text")
        .flags_anywhere(&["-a -q -s -v --all --quiet --signoff"])
        .but(GitState),
    reads("git fetch", "{origin,upstream}?")
        .flags_anywhere(&["-q --all --quiet --tags"])
        .but(Network),
];
