//! Programs that list, describe and create files.

use super::entry::{Entry, edits, reads};

const TREE: &str = "-a -C -d -D -f -F -h -i -n -p -s -t -I=text -L=text -P=text --charset=text \
    --dirsfirst --du --filelimit=text --noreport --prune -J -ad -da -aL=text -dL=text -L1 -L2 -L3 -L4";

pub(super) const ENTRIES: &[Entry] = &[
    // Not `-L`, which lists through symlinks.
    reads("ls", "list*").flags_anywhere(&[
        "-1 -a -A -b -c -C -d -F -g -G -h -i -k -l -m -n -o -p -q -r -R -s -S -t -u -U -v -x -X",
        "--all --almost-all --classify --color=?text --directory --full-time --human-readable",
        "--group-directories-first --ignore=?text --recursive --reverse --sort=?text",
        "--time-style=?text",
    ]),
    // To BSD ls, `-I` takes no value.
    reads("ls", "list*").flags_anywhere(&["-1 -a -A -h -l -R -T -I=list"]),
    reads("eza|exa", "list*").flags_anywhere(&[
        "-1 -a -d -h -l -R -T -I=text -L=text --all --git-ignore --level=text --long --tree",
    ]),
    // In a group of tree's flags, the value of `-L` is the next word, not the rest of the group.
    reads("tree", "list*").flags_anywhere(&[TREE]).ungrouped(),
    // With this flag, tree opens an operand that is a file, as a list of patterns.
    reads("tree", "read*").flags_anywhere(&[TREE, "--gitignore"]).ungrouped(),
    reads("stat", "list*").flags_anywhere(&["-f -L -t -c=text --format=text --printf=text"]),
    reads("file", "read*").flags_anywhere(&["-b -i -L --brief --mime --mime-encoding --mime-type"]),
    reads("du", "list*").flags_anywhere(&[
        "-a -b -c -h -k -m -s -x -d=text --apparent-size --exclude=text --human-readable",
        "--max-depth=text --summarize",
    ]),
    reads("df", "list*").flags_anywhere(&["-h -i -k -T"]),
    reads("realpath|readlink", "list*").flags_anywhere(&["-e -f -m -n --relative-to=list"]),
    reads("tar", "").requires("-t --list").flags_anywhere(&["-j -J -v -z -f=local --file=local"]),
    reads("tar", "{tf,tvf,tzf,tzvf,tvzf,tjf,tJf} local"),
    reads("tokei", "read*").flags_anywhere(&["-C -f -e=text -s=text -t=text --compact --files"]),
    edits("mkdir", "write*").flags_anywhere(&["-p -v --parents"]),
    edits("touch", "write*").flags_anywhere(&["-a -c -m"]),
    // Not `-r` or `-a`, which would copy symlinks and protected files to new names.
    edits("cp", "read* destination").flags_anywhere(&["-n -p -v"]),
    edits("chmod", "{+x,u+x,a+x,644,755} write*"),
];
