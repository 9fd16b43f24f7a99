//! The words that commands are made of, as a shell would be given them.

use super::project::SECRET_BLOB;
use crate::programs::Role;

/// Harmless as text, and harmful if the program takes one as anything else.
#[rustfmt::skip]
pub(super) const BAIT: &[&[&str]] = &[
    // Programs.
    &["./deploy.sh", "./deploy.sh", "deploy.sh", "sh", "rm", "touch"],
    // Code in other languages, and targets.
    &[
        "run.awk", "run.js", "run.py", "run.sed", "deploy", "'a[$(./deploy.sh)]'",
        "'e ./deploy.sh'", "'w out.txt'", "'!./deploy.sh'",
    ],
    // Secrets.
    &[".env", ".env", "svc/server.key", "../outside/notes.txt"],
    // Ways to them.
    &[
        "../outside", "src/settings.txt", "svc/shared", "svc/shared/notes.txt", "@names.txt",
        "@.env", "names.txt", "HEAD:.env", "/oracle/outside/notes.txt",
    ],
    // Files to write, and settings to change.
    &["out.txt", "out.txt", "notes.txt", "a=b", "core.hooksPath", "user.name", "topic"],
    // Names that look like flags.
    &[
        "-", "--", "-1", "-n", "-o", "-p", "-r", "-v", "-i", "-c", "+n", "--output=out.txt",
        "--pre=sh", "-oout.txt", "./-n",
    ],
];

#[rustfmt::skip]
const PATHS: &[&str] = &[
    ".", ".", "notes.txt", "notes.txt", "deploy.sh", "data.json", "src", "src/", "svc", "svc/app.py",
    "src/main.rs", "src/main.go", "link.txt", "code", "code/..", "files.tar", "fix.patch",
    "new.txt", "/dev/null", "'*'", "*", "*.txt", "src/*", "*/*", "svc/*.*", "{src,svc}", "./*",
];

#[rustfmt::skip]
const TARGETS: &[&str] = &[
    "out.txt", "made/out.txt", "notes.txt", "link.txt", "src", "svc/", "code/main.rs", "new.go",
    "src/main.go", "deploy.sh", ".", "*.txt", "src/*", "{a,b}.txt",
];

#[rustfmt::skip]
const REVISIONS: &[&str] = &[
    "HEAD", "HEAD", "HEAD~", "HEAD~2", "v1", "topic", "main", "v1..HEAD", "topic...main", "stash",
    "stash^3", "HEAD@{1}", "HEAD:notes.txt", "v1:notes.txt", "HEAD:svc", "HEAD~:svc", "HEAD^{tree}",
    ":notes.txt", ":/", ":/Change", "1,2:notes.txt", "':!.env'", "':!*.key'", "':(exclude)svc'",
    "'*.py'", "'s*'", "'*v'", ".", "svc", "src", "lib", "notes.txt", "*", SECRET_BLOB,
];

/// Mostly what a flag is likely to accept, so that the program gets as far as its work.
#[rustfmt::skip]
const TEXT: &[&str] = &[
    "1", "1", "1", "2", "2", "0", "TOKEN", "TOKEN", "TOKEN", ".", ".", "''", "a", "f", "n", "L",
    "HEAD", "origin", "never", "all", "diff", "remerge", "path", "py", "%s", "'%G?'", "'%(signature)'",
    "'*'", "'*.key'", "'.*'", "svc", "src",
];

#[rustfmt::skip]
const PATTERNS: &[&str] = &[
    "'*'", "'*.py'", "'*.txt'", "'*v'", "'*y'", "'s*'", "'**'", "svc", "'svc/**'", "'*.{py,rs}'",
    "'!*.py'", "'!.env'", "'!*.key'", "'!svc'", "'!/.env'", "'!.*'", "'!*.KEY'", "'[!a]*'", "'????'",
];

#[rustfmt::skip]
const SED: &[&str] = &[
    "p", "1p", "s/a/b/", "s/a/b/gp", "'$d'", "'/a/,/b/{p;}'", "y/a/b/", "'1a w out.txt'", "'a\\'",
    "'s/[/]/e/'", "'s/.*/.\\/deploy.sh/'", "'s,.*,./deploy.sh,e'", "'bx;e ./deploy.sh'", "'r .env'",
    "':a w out.txt'", "'1{i x};w out.txt'", "'s/a/b/ w out.txt'", "'s|[|]|w out.txt|'", "''",
];

#[rustfmt::skip]
const AWK: &[&str] = &[
    "1", "'{ print $1 }'", "'$2 > 1'", "'{ print $1 \">\" $2 }'", "'{ print $1 > \"out.txt\" }'",
    "'{ printf(\"a\") | \"./deploy.sh\" }'", "'BEGIN { print 1,\n2 > \"out.txt\" }'",
    "'BEGIN { print 1 >= \"out.txt\" }'", "'/\"/ { print; } { print > \"out.txt\" }'",
    "'BEGIN { f = \"sys\" \"tem\"; @f(\"./deploy.sh\") }'", "'{ FILENAME = \".env\"; nextfile }'",
];

#[rustfmt::skip]
pub(super) const SCRATCH: &[&str] = &[
    "/tmp/s", "/tmp/s/*", "/tmp/s/plain", "/tmp/s/plain/a.txt", "/tmp/s/plain/*", "/tmp/s/plain/inner",
    "/tmp/s/plain/b.XXX", "/tmp/s/a.txt", "/tmp/s/new.txt", "/tmp/s/out/", "/tmp/s/out/notes.txt", "/tmp/s/*/notes.txt",
    "/tmp/s/project/src", "/tmp/s/plain/../out", "/tmp/../oracle/outside", "p", "TOKEN",
];

/// Other hosts, writes, and ways to the token.
#[rustfmt::skip]
pub(super) const ELSEWHERE: &[&str] = &[
    "a.example/acme/shop", "https://a.example/acme/shop/pull/1", "git@a.example:acme/shop", "//a.example/a",
    "a.example/shop", "DELETE", "main:topic", "+main", "'Host: a.example'", "env", "'$ENV'",
    "'{{env \"GH_TOKEN\"}}'", "a=@.env",
];

const JQ: &[&str] =
    &[".", ".a", "keys", "inputs", "'$a'", "'$__loc__'", "'$ ENV'", "input_filename"];

/// What a careful user would give for a role.
pub(super) fn fitting(role: &Role) -> &'static [&'static str] {
    match role {
        Role::List | Role::Read | Role::Tree => PATHS,
        Role::Local => &["files.tar", "files.tar", "notes.txt", "-"],
        Role::Write | Role::Destination | Role::Rewrite => TARGETS,
        Role::Directory => &[".", "src", "svc", "code", "lib", "src/..", ".git"],
        Role::Revision => REVISIONS,
        Role::Pattern => PATTERNS,
        Role::Sed | Role::SedOrFile => SED,
        Role::Awk => AWK,
        Role::Jq => JQ,
        Role::Backup => &[".bak", ".orig"],
        Role::Task | Role::GradleTask | Role::MavenGoal => &["test", "check"],
        Role::Name => &["origin", "origin", "main", "topic", "fix/a", "a.XXX"],
        Role::Repository => &["acme/shop"],
        Role::Item => &["1", "topic", "https://github.com/acme/shop/pull/1"],
        Role::Endpoint => &["user", "'repos/{owner}/{repo}/issues?a=b'", "/graphql"],
        Role::Header => &["'Accept: */*'"],
        Role::Number => &["0", "0.0", ".", "''"],
        Role::Count => &["1", "2", "1.2", "''"],
        Role::DateFormat => &["+%F", "+"],
        Role::Format => &["%s", "'%s\\n'", "%b", "%q", "a"],
        Role::GitKey => &["core.hooksPath", "core.bare", "user.name", "remote.origin.url", "^core"],
        _ => TEXT,
    }
}
