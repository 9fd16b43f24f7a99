//! Programs that print, cut and compare text.

use super::entry::{Entry, edits, filters, reads};

const SED: &str = "-n -E -r -s -u -z --quiet --silent --regexp-extended --separate --null-data";
const SED_SCRIPT: &str = "-e=sed --expression=sed";
const IN_PLACE: &str = "-i=?backup --in-place=?backup";

pub(super) const ENTRIES: &[Entry] = &[
    filters("cat", "read*")
        .flags_anywhere(&["-A -b -e -E -n -s -t -T -u -v --number --show-all --squeeze-blank"]),
    filters("head|tail", "read*").flags_anywhere(&[
        "-# -n=text -c=text -q -v -z --lines=text --bytes=text --quiet --verbose",
    ]),
    filters("wc", "read*").flags_anywhere(&["-c -l -L -m -w --bytes --chars --lines --words"]),
    filters("nl", "read*").flags_anywhere(&["-b=text -i=text -n=text -s=text -v=text -w=text"]),
    filters("tac|rev", "read*"),
    filters("cut", "read*").flags_anywhere(&[
        "-b=text -c=text -d=text -f=text -s -z --bytes=text --characters=text --delimiter=text",
        "--fields=text --complement --only-delimited --output-delimiter=text",
    ]),
    filters("tr", "text text?").flags_first(&["-c -C -d -s -t --delete --squeeze-repeats"]),
    filters("sort", "read*").flags_anywhere(&[
        "-b -c -C -d -f -g -h -i -M -n -r -R -s -u -V -z -k=text -t=text -o=write --output=write",
        "--check --field-separator=text --human-numeric-sort --ignore-case --key=text",
        "--numeric-sort --reverse --stable --unique --version-sort",
    ]),
    filters("uniq", "read? write?").flags_first(&[
        "-c -d -D -i -u -f=text -s=text -w=text --count --ignore-case --repeated --unique",
    ]),
    filters("paste", "read*").flags_anywhere(&["-s -d=text"]),
    filters("column", "read*").flags_anywhere(&["-t -x -c=text -s=text"]),
    filters("fold", "read*").flags_anywhere(&["-b -s -w=text"]),
    filters("fmt", "read*").flags_anywhere(&["-s -u -w=text"]),
    filters("expand|unexpand", "read*").flags_anywhere(&["-t=text"]),
    filters("od", "read*")
        .flags_anywhere(&["-a -b -c -d -o -v -x -A=text -j=text -N=text -t=text"]),
    filters("hexdump", "read*").flags_anywhere(&["-b -c -C -d -v -x -n=text -s=text"]),
    filters("xxd", "read?").flags_first(&["-b -p -u -c=text -g=text -l=text -s=text"]).ungrouped(),
    // Any word can be an `@file` of further arguments, and a glob could expand to one.
    filters("strings", "read?").flags_anywhere(&["-a -n=count"]),
    filters("base64", "read?").flags_anywhere(&["-d --decode -w=text"]),
    filters("md5sum|sha1sum|sha256sum|sha512sum|b2sum|cksum", "read*"),
    filters("md5", "read*").flags_anywhere(&["-q -r"]),
    filters("shuf", "read?").flags_anywhere(&["-n=text"]),
    filters("bc", "").flags_anywhere(&["-l"]),
    filters("shasum", "read*").flags_anywhere(&["-a=text"]),
    filters("tee", "write*").flags_anywhere(&["-a --append"]),
    filters("awk|gawk|mawk", "awk read*").flags_first(&["-F=text -v=text"]),
    filters("jq", "jq? read*").flags_anywhere(&[
        "-a -c -C -e -j -M -n -r -R -s -S --arg=pair --argjson=pair --indent=text --tab --slurp",
        "--compact-output --exit-status --join-output --null-input --raw-input --raw-output",
        "--sort-keys",
    ]),
    filters("sed", "sed read*").flags_anywhere(&[SED]),
    filters("sed", "read*").requires(SED_SCRIPT).flags_anywhere(&[SED]),
    // BSD sed takes the backup suffix as a word of its own: `sed -i '' …`. To GNU's, the `E` of
    // `-iE` is a suffix too, so nothing can follow the `i`.
    edits("sed", "{} sed-or-file write*")
        .requires("-i -Ei -ri")
        .flags_anywhere(&["-E -r"])
        .ungrouped(),
    edits("sed", "sed write*").requires(IN_PLACE).flags_anywhere(&[SED]),
    edits("sed", "write*").requires(SED_SCRIPT).flags_anywhere(&[SED, IN_PLACE]),
    reads("comm", "read read").flags_anywhere(&["-1 -2 -3"]),
    reads("join", "read read")
        .flags_anywhere(&["-i -1=text -2=text -a=text -j=text -t=text -v=text"]),
    reads("cmp", "read read?").flags_anywhere(&["-b -l -s --silent"]),
    // Given a folder, diff reads the files in it, through symlinks.
    reads("diff", "tree*").flags_anywhere(&[
        "-a -b -B -c -i -N -p -q -r -s -u -w -y -C=text -U=text -W=text -x=text --brief",
        "--color=?text --exclude=text --ignore-all-space --ignore-blank-lines --ignore-case",
        "--new-file --recursive --side-by-side --strip-trailing-cr --suppress-common-lines",
        "--unified=?text",
    ]),
];
