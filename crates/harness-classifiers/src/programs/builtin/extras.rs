//! What the extras add. Not `--web`, which starts a browser, or `--hostname`.

use super::entry::{Entry, builds, edits, reads};
use crate::extra::Extra::{Commit, Fetch, Scratch};

const OUTPUT: &str = "-q=jq -t=text --jq=jq --json=text --template=text";
const REPOSITORY: &str = "-R=repository --repo=repository";
const LIST: &str = "-L=count --limit=count";
const ISSUES: &str = "-a=text -A=text -l=text -s=text -S=text --assignee=text --author=text \
    --label=text --search=text --state=text";
const API: &str = "-i -H=header -q=jq -t=text --cache=text --header=header --include --jq=jq \
    --paginate --silent --slurp --template=text";
const STASH: &str =
    "-k -q -u -m=text --include-untracked --keep-index --message=text --quiet --staged";

pub(super) const ENTRIES: &[Entry] = &[
    edits("rm", "remove+").flags_anywhere(&["-f -r -R -v --force --recursive"]).with(Scratch),
    edits("rmdir", "remove+").with(Scratch),
    edits("mktemp", "write?").flags_first(&["-d -q -u --directory"]).with(Scratch),
    edits("mktemp", "name").requires("-t").flags_first(&["-d -q -u"]).ungrouped().with(Scratch),
    // Not `-f`, which takes ignored files.
    builds("git add", "revision*")
        .flags_anywhere(&["-A -n -N -u -v --all --dry-run --intent-to-add --update --verbose"])
        .with(Commit),
    // With none of these it starts an editor.
    builds("git commit", "revision*")
        .requires("-m=text --message=text -F=read --file=read --no-edit")
        .flags_anywhere(&["-a -q -s -v --all --allow-empty --quiet --signoff --verbose"])
        .with(Commit),
    // From any other commit, it would write over ignored files and bring in other settings.
    builds("git switch", "{HEAD}?")
        .requires("-c=name --create=name")
        .flags_anywhere(&["-q --quiet"])
        .with(Commit),
    builds("git checkout", "{HEAD}?").requires("-b=name").flags_anywhere(&["-q --quiet"]).with(Commit),
    builds("git branch", "name text?").flags_anywhere(&["-q --no-track"]).with(Commit),
    builds("git stash", "").flags_anywhere(&[STASH]).with(Commit),
    builds("git stash push", "revision*").flags_anywhere(&[STASH]).with(Commit),
    // A name has no `:`, with which a fetch would write a branch of our own.
    reads("git fetch", "name*")
        .flags_anywhere(&["-p -q -t -v --all --dry-run --no-tags --prune --quiet --tags --unshallow --verbose"])
        .with(Fetch),
    reads("gh pr|issue view", "item?").flags_anywhere(&[OUTPUT, REPOSITORY, "-c --comments"]).with(Fetch),
    reads("gh pr list|ls", "")
        .flags_anywhere(&[OUTPUT, REPOSITORY, LIST, ISSUES, "-d -B=text -H=text --base=text --draft --head=text"])
        .with(Fetch),
    reads("gh issue list|ls", "")
        .flags_anywhere(&[OUTPUT, REPOSITORY, LIST, ISSUES, "-m=text --mention=text --milestone=text"])
        .with(Fetch),
    reads("gh pr|issue status", "").flags_anywhere(&[OUTPUT, REPOSITORY]).with(Fetch),
    reads("gh pr diff", "item?").flags_anywhere(&[REPOSITORY, "--color=text --name-only --patch"]).with(Fetch),
    reads("gh pr checks", "item?")
        .flags_anywhere(&[OUTPUT, REPOSITORY, "-i=count --fail-fast --interval=count --required --watch"])
        .with(Fetch),
    reads("gh run view", "item?")
        .flags_anywhere(&[OUTPUT, REPOSITORY, "-v -a=count -j=count --attempt=count --exit-status --job=count --log --log-failed --verbose"])
        .with(Fetch),
    reads("gh run list|ls", "")
        .flags_anywhere(&[
            OUTPUT,
            REPOSITORY,
            LIST,
            "-b=text -c=text -e=text -s=text -u=text -w=text --branch=text --commit=text --created=text",
            "--event=text --status=text --user=text --workflow=text",
        ])
        .with(Fetch),
    reads("gh run watch", "count").flags_anywhere(&[REPOSITORY, "-i=count --compact --exit-status --interval=count"]).with(Fetch),
    reads("gh label|release|workflow list|ls", "").flags_anywhere(&[OUTPUT, REPOSITORY, LIST]).with(Fetch),
    reads("gh release view", "item?").flags_anywhere(&[OUTPUT, REPOSITORY]).with(Fetch),
    reads("gh workflow view", "item").flags_anywhere(&[REPOSITORY, "-y --yaml"]).with(Fetch),
    reads("gh repo view", "repository?").flags_anywhere(&[OUTPUT, "-b=text --branch=text"]).with(Fetch),
    reads("gh search commits|issues|prs|repos", "text*")
        .flags_anywhere(&[OUTPUT, REPOSITORY, LIST, "--author=text --label=text --owner=text --state=text"])
        .with(Fetch),
    reads("gh api", "endpoint").flags_anywhere(&[API]).with(Fetch),
    // A field makes it a POST, unless the method is given. `-F` can read a file.
    reads("gh api", "endpoint")
        .requires("-X={GET} --method={GET}")
        .flags_anywhere(&[API, "-f=text --raw-field=text"])
        .with(Fetch),
];
