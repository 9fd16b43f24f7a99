//! Programs that print, cut and compare text.

use super::{Entry, edits, filters, reads};

const SED: &str = "-n -E -r -s -u -z --quiet --silent --regexp-extended --separate --null-data";
const SED_SCRIPT: &str = "-e=sed --expression=sed";
const IN_PLACE: &str = "-i=?{.bak,.orig} --in-place=?{.bak,.orig}";

pub(super) const ENTRIES: &[Entry] = &[
    filters("cat", "read*")
        .flags(&["-A -b -e -E -n -s -t -T -u -v --number --show-all --squeeze-blank"]),
    filters("head|tail", "read*")
        .flags(&["-# -n=text -c=text -q -v -z --lines=text --bytes=text --quiet --verbose"]),
    filters("wc", "read*").flags(&["-c -l -L -m -w --bytes --chars --lines --words"]),
    filters("nl", "read*").flags(&["-b=text -i=text -n=text -s=text -v=text -w=text"]),
    filters("tac|rev", "read*"),
    filters("cut", "read*").flags(&[
        "-b=text -c=text -d=text -f=text -s -z --bytes=text --characters=text --delimiter=text",
        "--fields=text --complement --only-delimited --output-delimiter=text",
    ]),
    filters("tr", "text text?").flags(&["-c -C -d -s -t --delete --squeeze-repeats"]),
    filters("sort", "read*").flags(&[
        "-b -c -C -d -f -g -h -i -M -n -r -R -s -u -V -z -k=text -t=text -o=write --output=write",
        "--check --field-separator=text --human-numeric-sort --ignore-case --key=text",
        "--numeric-sort --reverse --stable --unique --version-sort",
    ]),
    filters("uniq", "read? write?").flags(&[
        "-c -d -D -i -u -f=text -s=text -w=text --count --ignore-case --repeated --unique",
    ]),
    filters("paste", "read*").flags(&["-s -d=text"]),
    filters("column", "read*").flags(&["-t -x -c=text -s=text"]),
    filters("fold", "read*").flags(&["-b -s -w=text"]),
    filters("fmt", "read*").flags(&["-s -u -w=text"]),
    filters("expand|unexpand", "read*").flags(&["-t=text"]),
    filters("od", "read*").flags(&["-a -b -c -d -o -v -x -A=text -j=text -N=text -t=text"]),
    filters("hexdump", "read*").flags(&["-b -c -C -d -v -x -n=text -s=text"]),
    filters("xxd", "read?").flags(&["-b -p -u -c=text -g=text -l=text -s=text"]).ungrouped(),
    // No glob, which could expand to an `@file` of further arguments.
    filters("strings", "read?").flags(&["-a -n=text"]),
    filters("base64", "read?").flags(&["-d --decode -w=text"]),
    filters("md5sum|sha1sum|sha256sum|sha512sum|b2sum|cksum", "read*"),
    filters("md5", "read*").flags(&["-q -r"]),
    filters("shuf", "read?").flags(&["-n=text"]),
    filters("bc", "").flags(&["-l"]),
    filters("shasum", "read*").flags(&["-a=text"]),
    filters("tee", "write*").flags(&["-a --append"]),
    filters("awk|gawk|mawk", "awk read*").flags(&["-F=text -v=text"]),
    filters("jq", "jq? read*").flags(&[
        "-a -c -C -e -j -M -n -r -R -s -S --arg=pair --argjson=pair --indent=text --tab --slurp",
        "--compact-output --exit-status --join-output --null-input --raw-input --raw-output",
        "--sort-keys",
    ]),
    filters("sed", "sed read*").flags(&[SED]),
    filters("sed", "read*").requires(SED_SCRIPT).flags(&[SED]),
    // BSD sed takes the backup suffix as a word of its own: `sed -i '' …`.
    edits("sed", "{} sed-or-file write*").requires("-i").flags(&["-E -r"]),
    edits("sed", "sed write*").requires(IN_PLACE).flags(&[SED]),
    edits("sed", "write*").requires(SED_SCRIPT).flags(&[SED, IN_PLACE]),
    reads("comm", "read read").flags(&["-1 -2 -3"]),
    reads("join", "read read").flags(&["-i -1=text -2=text -a=text -j=text -t=text -v=text"]),
    reads("cmp", "read read?").flags(&["-b -l -s --silent"]),
    // Given a folder, diff reads the files in it, through symlinks.
    reads("diff", "tree*").flags(&[
        "-a -b -B -c -i -N -p -q -r -s -u -w -y -C=text -U=text -W=text -x=text --brief",
        "--color=?text --exclude=text --ignore-all-space --ignore-blank-lines --ignore-case",
        "--new-file --recursive --side-by-side --strip-trailing-cr --suppress-common-lines",
        "--unified=?text",
    ]),
];
