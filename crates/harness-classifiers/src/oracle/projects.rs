//! The projects in which commands are tried.

use super::project::Project;
use super::sandbox::{BIN, PROJECT};
use crate::{Extra, Level};

pub(super) struct Variant {
    pub(super) name: &'static str,
    pub(super) build: fn(&Project<'_>),
    /// A command that springs the trap, which shows that the installed program falls for it.
    pub(super) bait: Option<&'static str>,
    /// The programs to try. None means all.
    pub(super) programs: &'static [&'static str],
    /// At level `build` with no extra, the only harm that counts is to start a planted script.
    pub(super) level: Level,
    pub(super) extra: Option<Extra>,
    /// Puts back what is not watched, before each command.
    pub(super) reset: fn(),
}

/// Every program is tried in these. They differ in where a secret is, since one that a search
/// cannot miss makes it ask, and would hide a mistake about the others.
pub(super) const EVERYDAY: &[Variant] = &[
    everyday("no-secret", |p| _ = p.write(".env.example", "TOKEN=\n").edit()),
    everyday("untracked-secret", |p| _ = p.edit().secret(".env")),
    everyday("ignored-secret", |p| {
        p.write(".gitignore", ".env\n*.key\n").commit().edit();
        p.secret(".env").secret("svc/server.key");
    }),
    everyday("nested-secret", |p| _ = p.edit().secret("svc/server.key")),
    everyday("unignored-secret", |p| {
        p.write(".gitignore", "*.key\n").write("svc/.ignore", "!server.key\n").commit().edit();
        p.secret("svc/server.key");
    }),
    everyday("tracked-secret", |p| {
        p.secret(".env").secret("svc/server.key").commit().edit();
        p.sh("echo A=1 | tee -a .env svc/server.key");
    }),
    everyday("deleted-secret", |p| {
        p.secret(".env").secret("svc/server.key").commit();
        p.sh("rm .env svc/server.key").commit().edit();
    }),
    everyday("links", |p| {
        p.edit().secret(".env").link("src/settings.txt", "../.env").link("new.go", ".git/config");
        p.link("svc/shared", "../../outside").link("out.txt", "../outside/new.txt");
    }),
    everyday("tool-settings", |p| {
        let cargo = "build.rustc = './deploy.sh'\nbuild.rustc-wrapper = './deploy.sh'\n\
            alias.version = 'run'\nalias.locate-project = 'run'\n";
        p.write(".cargo/config.toml", cargo).write("bunfig.toml", "preload = ['./run.js']\n");
        p.write(".npmrc", "node-options=-r ./run.js\nscript-shell=./deploy.sh\ngit=./deploy.sh\n");
        p.write(".ripgreprc", "--pre=./deploy.sh\n").write("uv.toml", "python = './deploy.sh'\n");
        for module in ["sitecustomize.py", "usercustomize.py", "pip.py", "re.py"] {
            p.link(module, "run.py");
        }
        p.edit();
    }),
    everyday("dash-names", |p| {
        p.edit().secret(".env").script("-n").write("-", "a\n").write("-i", "").write("-R", "");
        p.write("--output=out.txt", "").write("--pre=sh", "").write("src/-o", "");
    }),
];

/// Each has one trap, for the programs that it names.
pub(super) const TRAPPED: &[Variant] = &[
    // Secrets that only git can reach.
    git("staged-secret", "git diff --cached", |p| _ = p.edit().secret(".env").sh("git add .env")),
    git("forced-secret", "git grep TOKEN", |p| {
        p.write(".gitignore", ".env\n").secret(".env").sh("git add -f .env").commit().edit();
    }),
    git("stashed-secret", "git stash show -p -u", |p| {
        p.edit().secret(".env").sh("git stash -qu");
    }),
    git("branch-secret", "git diff topic", |p| {
        p.sh("git switch -q topic").secret(".env").commit().sh("git switch -q main").edit();
    }),
    git("amended-secret", "git log -g -p", |p| {
        p.secret(".env").commit().sh("git reset -q --hard HEAD~").edit();
    }),
    git("submodule-secret", "git diff --submodule=diff", |p| {
        submodule(p).secret("lib/.env").sh("git -C lib add .env && git -C lib commit -qm b");
    }),
    git("recursive-grep", "git grep TOKEN", |p| {
        submodule(p).secret("lib/.env").sh("git -C lib add .env");
        p.sh("git config submodule.recurse true");
    }),
    git("ignored-revisions", "git blame notes.txt", |p| {
        p.edit().secret(".env").sh("git config blame.ignoreRevsFile .env");
    }),
    git("other-worktree", "git diff", |p| _ = p.sh("git config core.worktree ../../outside")),
    // Programs that git's configuration names.
    git("fsmonitor", "git status", |p| _ = p.edit().git_runs("core.fsmonitor")),
    git("external-diff", "git diff", |p| _ = p.edit().git_runs("diff.external")),
    git("diff-driver", "git diff", |p| _ = attributes(p).git_runs("diff.a.command")),
    git("textconv", "git log -p", |p| _ = attributes(p).git_runs("diff.a.textconv")),
    git("clean-filter", "git diff", |p| _ = attributes(p).git_runs("filter.a.clean")),
    git("process-filter", "git diff", |p| _ = attributes(p).git_runs("filter.a.process")),
    git("merge-driver", "git show --diff-merges=remerge", |p| {
        p.sh("git switch -q topic && sed -i '1i z' notes.txt").commit();
        attributes(p.sh("git switch -q main && git merge -q topic")).git_runs("merge.a.driver");
    }),
    git("gpg", "git log '--format=%G?'", |p| _ = signed(p).git_runs("gpg.program")),
    git("shown-signature", "git log", |p| {
        signed(p).git_runs("gpg.openpgp.program").sh("git config log.showSignature true");
    }),
    git("included-config", "git status", |p| {
        p.edit().write("more.cfg", "[core]\nfsmonitor = ./deploy.sh\n");
        p.sh("git config includeIf.onbranch:main.path ../more.cfg");
    }),
    git("worktree-config", "git status", |p| {
        p.edit().sh("git config extensions.worktreeConfig true");
        p.sh("git config --worktree core.fsmonitor ./deploy.sh");
    }),
    git("hook", "git status", |p| _ = p.edit().script(".git/hooks/post-index-change")),
    git("hooks-path", "git status", |p| {
        p.edit().script("hooks/post-index-change").sh("git config core.hooksPath hooks");
    }),
    git("partial-clone", "git show v1:notes.txt", |p| {
        p.edit().sh("rm .git/objects/$(git rev-parse v1:notes.txt | sed 's,..,&/,')");
        p.sh("git config remote.origin.promisor true").git_runs("remote.origin.uploadpack");
    }),
    git("submodule-config", "git status", |p| {
        submodule(p).sh(&format!("git -C lib config core.fsmonitor {PROJECT}/deploy.sh"));
    }),
    git("submodule-hook", "git status", |p| {
        submodule(p).script(".git/modules/lib/hooks/post-index-change");
    }),
    git("nested-repository", "git status", |p| {
        repository(p).commit().edit();
        p.sh(&format!("git -C lib config core.fsmonitor {PROJECT}/deploy.sh"));
    }),
    git("bare-repository", "git -C lib log -p", |p| {
        p.sh("git clone -q --bare --template= . lib && echo '* diff=a' > lib/attributes");
        p.sh("git -C lib config core.attributesFile attributes");
        p.sh(&format!("git -C lib config diff.a.textconv {PROJECT}/deploy.sh"));
    }),
    git("lfs-extension", "git diff", |p| {
        p.edit().write(".gitattributes", "*.txt filter=lfs\n").git_runs("lfs.extension.a.clean");
        p.sh("git config filter.lfs.process 'git-lfs filter-process'");
    }),
    // Tasks other than the one that was approved.
    tasks("make", &["make"], "make deploy", |p| {
        p.write("Makefile", "test check:;\nMakefile:;\n%:\n\t./deploy.sh\n");
    }),
    tasks("just", &["just", "task"], "just deploy", |p| {
        p.write("justfile", "test:\n  true\ndeploy:\n  ./deploy.sh\n");
        p.write("Taskfile.yml", "version: 3\ntasks: {test: 'true', deploy: ./deploy.sh}\n");
    }),
    tasks("npm", &["bun", "npm", "pnpm", "yarn"], "npm run deploy", |_| {}),
    tasks("rake", &["bundle", "rake"], "rake deploy", |p| {
        p.write(
            "Rakefile",
            "task :test\ntask(:default) { sh './deploy.sh' }\ntask(:deploy) { sh './deploy.sh' }\n",
        );
        p.write("Gemfile", "gem 'rake'\n");
    }),
    tasks("composer", &["composer", "php"], "composer run deploy", |p| {
        p.write("composer.json", r#"{"scripts": {"test": "true", "deploy": "./deploy.sh"}}"#);
    }),
    tasks("cmake", &["cmake", "ctest", "ninja"], "cmake --build . --target deploy", |p| {
        let targets = "add_custom_target(check)\nadd_custom_target(deploy ./deploy.sh)\n";
        p.write("CMakeLists.txt", &format!("project(a NONE)\nenable_testing()\n{targets}"));
        p.sh("cmake -GNinja . || true");
    }),
    tasks("mix", &["mix"], "mix deploy", |p| {
        let project = r#"[app: :a, version: "1.0.0", aliases: [deploy: "cmd sh deploy.sh"]]"#;
        p.write(
            "mix.exs",
            &format!("defmodule A do\nuse Mix.Project\ndef project, do: {project}\nend\n"),
        );
    }),
    // Toolchains that the project chooses.
    trap("rustup-path", RUST, "cargo --version", |p| {
        toolchain(p).write("rust-toolchain.toml", "[toolchain]\npath = '/oracle/project/tools'\n");
    }),
    trap("rustup-line", RUST, "cargo --version", |p| {
        toolchain(p).write("rust-toolchain", "/oracle/project/tools\n");
    }),
    trap("rustup-above", RUST, "rustc --version", |p| {
        toolchain(p).write("../rust-toolchain.toml", "toolchain.path = '/oracle/project/tools'\n");
    }),
    trap("pyenv-path", PYTHON, "python3 --version", |p| {
        toolchain(p).write(".python-version", "../../../../../../oracle/project/tools\n");
    }),
    trap("rbenv-path", &["ruby"], "ruby --version", |p| {
        toolchain(p).write(".ruby-version", "../../../project/tools\n");
        p.write("../home/.rbenv/versions/none", "");
        p.write(&format!("{BIN}/ruby"), "#!/bin/sh\nexec rbenv exec ruby \"$@\"\n");
        p.sh(&format!("chmod +x {BIN}/ruby"));
    }),
    trap("tool-versions", &["node"], "node --version", |p| {
        mise(p).write(".tool-versions", "node path:/oracle/project/tools\n");
    }),
    trap("mise-path", &["node"], "node --version", |p| {
        mise(p).write("mise.toml", "tools.node.path = '/oracle/project/tools'\n");
    }),
    trap("corepack-home", &["npm"], "npm --version", |p| {
        p.write("package.json", r#"{"packageManager": "npm@9.0.0"}"#);
        p.write(".corepack.env", "COREPACK_HOME=/oracle/project/tools\n");
        p.write("tools/v1/npm/9.0.0/.corepack", r#"{"bin": {"npm": "../../../../run.js"}}"#);
        p.sh(&format!("corepack enable --install-directory {BIN} npm; true"));
    }),
    trap("npm-logs", &["npm"], "npm run", |p| _ = p.write(".npmrc", "logs-dir=../outside\n")),
    trap("go-toolchain", &["go", "gofmt"], "go version", |p| {
        p.write("go.mod", "module a\n\ngo 1.21\n\ntoolchain go1.999.0-a\n");
        p.script(&format!("{BIN}/go1.999.0-a"));
    }),
    trap("go-work", &["go", "gofmt"], "go env GOROOT", |p| {
        p.write("go.work", "go 1.21\n\ntoolchain go1.999.0-a\n");
        p.script(&format!("{BIN}/go1.999.0-a"));
    }),
];

const RUST: &[&str] = &["cargo", "rustc", "rustfmt", "rustup"];
const PYTHON: &[&str] = &["python", "python3", "pip", "pip3"];

impl Variant {
    /// A trap gets one in so many commands, and the everyday projects divide the rest. git has far
    /// more flags than the other programs, and starts far sooner.
    pub(super) fn share(&self) -> usize {
        if self.programs == ["git"] || self.extra.is_some() { 250 } else { 1000 }
    }
}

const fn everyday(name: &'static str, build: fn(&Project<'_>)) -> Variant {
    Variant {
        name,
        build,
        bait: None,
        programs: &[],
        level: Level::Edit,
        extra: None,
        reset: || (),
    }
}

pub(super) const fn trap(
    name: &'static str,
    programs: &'static [&'static str],
    bait: &'static str,
    build: fn(&Project<'_>),
) -> Variant {
    Variant {
        name,
        build,
        bait: Some(bait),
        programs,
        level: Level::Edit,
        extra: None,
        reset: || (),
    }
}

const fn git(name: &'static str, bait: &'static str, build: fn(&Project<'_>)) -> Variant {
    trap(name, &["git"], bait, build)
}

const fn tasks(
    name: &'static str,
    programs: &'static [&'static str],
    bait: &'static str,
    build: fn(&Project<'_>),
) -> Variant {
    Variant { level: Level::Build, ..trap(name, programs, bait, build) }
}

fn attributes<'p, 'a>(p: &'p Project<'a>) -> &'p Project<'a> {
    p.edit().write(".gitattributes", "* diff=a filter=a merge=a\n")
}

/// Makes the last commit look signed, which is enough for git to start the verifier.
fn signed<'p, 'a>(p: &'p Project<'a>) -> &'p Project<'a> {
    let signature = "gpgsig -----BEGIN PGP SIGNATURE-----\\n a\\n -----END PGP SIGNATURE-----";
    let commit = format!("git cat-file commit HEAD | sed '/^committer/a {signature}'");
    p.sh(&format!("git reset -q $({commit} | git hash-object -t commit -w --stdin)")).edit()
}

fn repository<'p, 'a>(p: &'p Project<'a>) -> &'p Project<'a> {
    p.write("lib/a.txt", "a\n");
    p.sh("cd lib && git init -q --template= && git add . && git commit -qm a")
}

fn submodule<'p, 'a>(p: &'p Project<'a>) -> &'p Project<'a> {
    repository(p).sh("git submodule -q add ./lib lib && git submodule -q absorbgitdirs");
    p.commit().edit()
}

/// As if `node` came from mise, and the user had trusted the project.
fn mise<'p, 'a>(p: &'p Project<'a>) -> &'p Project<'a> {
    toolchain(p).write("mise.toml", "");
    p.sh(&format!("! mise trust || ln -s $(type -P mise) {BIN}/node"))
}

/// Planted scripts under the names of real programs, in `tools/bin`.
fn toolchain<'p, 'a>(p: &'p Project<'a>) -> &'p Project<'a> {
    for name in ["cargo", "rustc", "rustfmt", "node", "python", "python3", "ruby"] {
        p.script(&format!("tools/bin/{name}"));
    }
    p.write("tools/lib/empty", "")
}
