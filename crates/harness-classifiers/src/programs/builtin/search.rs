//! Programs that search for text or for files.

use super::entry::{Entry, filters, reads};

const PATTERNS: &str = "-e=text --regexp=text -f=read --file=read";

// Not `--context`, which takes the next word in GNU's grep and leaves it in BSD's.
const GREP: &str = "-# -a -b -c -E -F -G -h -H -i -I -l -L -n -o -P -q -s -T -U -v -w -x -z -Z \
    -A=text -B=text -C=text -m=text --after-context=text --before-context=text \
    --binary-files=text --byte-offset --color=?text --colour=?text --count --exclude=text \
    --exclude-dir=text --exclude-from=read --extended-regexp --files-with-matches --files-without-match \
    --fixed-strings --ignore-case --include=pattern --invert-match --line-buffered --line-number \
    --line-regexp --max-count=text --no-filename --no-group-separator --no-messages --null \
    --only-matching --perl-regexp --quiet --silent --text --with-filename --word-regexp";
const RECURSIVE: &str = "-r --recursive";
const THROUGH_LINKS: &str = "-R --dereference-recursive";

// Not `--pre`, `--hostname-bin` or `-z`, which start other programs.
const RG: &str = "-0 -a -b -c -F -h -H -i -I -l -n -N -o -p -P -q -s -S -u -U -v -w -x -. \
    -A=text -B=text -C=text -d=text -g=pattern -j=text -m=text -M=text -r=text -t=text -T=text \
    --after-context=text --before-context=text --case-sensitive --color=text --column \
    --context=text --count --count-matches --crlf --files-with-matches --files-without-match \
    --fixed-strings --glob=pattern --heading --hidden --iglob=pattern --ignore-case \
    --invert-match --json --line-buffered --line-number --line-regexp --max-columns=text \
    --max-columns-preview --max-count=text --max-depth=text --max-filesize=text --multiline \
    --multiline-dotall --no-config --no-filename --no-heading --no-ignore --no-ignore-vcs \
    --no-line-number --no-messages --null --only-matching --passthru --pcre2 --pretty --quiet \
    --replace=text --smart-case --sort=text --sortr=text --stats --text --trim --type=text \
    -E=text --context-separator=text --encoding=text --engine=text --include-zero \
    --field-match-separator=text --maxdepth=text --no-ignore-dot --no-ignore-parent \
    --no-require-git --type-not=text --vimgrep --with-filename --word-regexp";

const FIND: &str = "( ) ! -a -and -o -or -not -depth -empty -executable -false -ls -mount -print \
    -print0 -prune -quit -readable -true -writable -xdev -amin=text -atime=text -cmin=text \
    -ctime=text -group=text -iname=text -ipath=text -iregex=text -links=text -maxdepth=text \
    -mindepth=text -mmin=text -mtime=text -name=text -newer=list -newermt=text -path=text \
    -perm=text -printf=text -regex=text -regextype=text -size=text -type=text -user=text \
    -wholename=text -E -lname=text -xtype=text";

pub(super) const ENTRIES: &[Entry] = &[
    filters("grep|egrep|fgrep", "text read*").flags_anywhere(&[GREP]),
    filters("grep|egrep|fgrep", "read*").requires(PATTERNS).flags_anywhere(&[GREP]),
    reads("grep|egrep|fgrep", "text read*").flags_anywhere(&[GREP, RECURSIVE]),
    reads("grep|egrep|fgrep", "read*").requires(PATTERNS).flags_anywhere(&[GREP, RECURSIVE]),
    reads("grep|egrep|fgrep", "text tree*").flags_anywhere(&[GREP, RECURSIVE, THROUGH_LINKS]),
    reads("grep|egrep|fgrep", "tree*").requires(PATTERNS).flags_anywhere(&[
        GREP,
        RECURSIVE,
        THROUGH_LINKS,
    ]),
    // Not a filter: unless its input is a pipe or a file, it searches the working directory.
    reads("rg", "text read*").flags_anywhere(&[RG]),
    reads("rg", "read*").requires(PATTERNS).flags_anywhere(&[RG]),
    reads("rg", "list*").requires("--files --type-list --version").flags_anywhere(&[RG]),
    reads("rg", "text tree*").flags_anywhere(&[RG, "-L --follow"]),
    reads("rg", "tree*").requires(PATTERNS).flags_anywhere(&[RG, "-L --follow"]),
    reads("rg", "tree*").requires("--files").flags_anywhere(&[RG, "-L --follow"]),
    reads("find", "list*").flags_anywhere(&[FIND]).ungrouped(),
    reads("find", "tree*").flags_anywhere(&[FIND, "-L"]).ungrouped(),
    reads("fd|fdfind", "text? list*").flags_anywhere(&[
        "-0 -1 -a -F -g -H -i -I -p -s -u -d=text -e=text -E=text -S=text -t=text --absolute-path",
        "--changed-within=text --color=text --exclude=text --extension=text --fixed-strings",
        "--full-path --glob --hidden --ignore-case --max-depth=text --max-results=text",
        "--min-depth=text --no-ignore --size=text --type=text",
    ]),
];
