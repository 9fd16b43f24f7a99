//! The files through which a project chooses what a name such as `cargo` or `node` starts.
//!
//! Such a name is often a version manager's launcher, which obeys a file in the working folder or
//! above it, even for `--version`. A file may name a published release. One that names a path, an
//! address or a program makes the query as good as running the project's code.

use std::io::{ErrorKind, Read as _};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::lists::is_listed;

use toml::{Table, Value};

struct Launcher {
    programs: &'static [&'static str],
    /// A name that ends in `/` stands for every file in that folder.
    files: &'static str,
    chooses_code: fn(&str) -> bool,
}

const GO: &str = "go gofmt";
const NODE: &str = "node npm";
const PYTHON: &str = "python python3 pip pip3 ruff uv";
const RUST: &str = "cargo rustc rustfmt rustup";
/// What people install with asdf, mise or proto, which do not come with the system.
const MANAGED: &[&str] = &[GO, NODE, PYTHON, RUST, "bun deno docker eza fd jq make rg ruby tokei"];

const LAUNCHERS: &[Launcher] = &[
    Launcher {
        programs: &[RUST],
        files: "rust-toolchain rust-toolchain.toml",
        chooses_code: rustup,
    },
    Launcher { programs: &["go"], files: "go.mod go.work", chooses_code: go },
    // goenv, nodenv, pyenv and rbenv.
    Launcher { programs: &[GO], files: ".go-version", chooses_code: versions },
    Launcher { programs: &[NODE], files: ".node-version .nvmrc", chooses_code: versions },
    Launcher { programs: &[PYTHON], files: ".python-version", chooses_code: versions },
    Launcher { programs: &["ruby"], files: ".ruby-version", chooses_code: versions },
    Launcher { programs: &[PYTHON], files: "pyproject.toml", chooses_code: rye },
    // Each can say where a download comes from, or where it already is.
    Launcher { programs: &[NODE], files: ".volta/hooks.json", chooses_code: |_| true },
    Launcher { programs: &["npm"], files: ".corepack.env", chooses_code: |_| true },
    Launcher { programs: &["npm"], files: "package.json", chooses_code: corepack },
    Launcher { programs: &["npm"], files: ".npmrc", chooses_code: npm },
    // The folder that is given for one tool can hold a program of any name.
    Launcher { programs: MANAGED, files: ".tool-versions", chooses_code: versions },
    Launcher {
        programs: MANAGED,
        files: "mise.toml .mise.toml mise.local.toml .mise.local.toml mise/config.toml \
            .mise/config.toml .config/mise.toml .config/mise/config.toml .config/mise/conf.d/",
        chooses_code: mise,
    },
    Launcher { programs: MANAGED, files: ".prototools", chooses_code: proto },
];

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Whether any project file can choose what `program` starts.
pub(crate) fn obeys_project(program: &str) -> bool {
    launchers(program).next().is_some()
}

/// Which programs obey which files, for the revision.
#[cfg(test)]
pub(crate) fn launcher_lists() -> impl Iterator<Item = &'static str> {
    LAUNCHERS.iter().flat_map(|launcher| launcher.programs.iter().copied().chain([launcher.files]))
}

/// Whether a file with this name has a say in what `program` starts.
pub(super) fn obeys(program: &str, name: &str) -> bool {
    let mut files = launchers(program).flat_map(|launcher| launcher.files.split_whitespace());
    files.any(|file| file.rsplit('/').next() == Some(name))
}

/// The name of a file that chooses what `program` starts in `folder`, or that cannot be read.
pub(crate) fn choice(program: &str, folder: &Path) -> Option<String> {
    // Some launchers climb from the folder as the shell names it, and some from where it really is.
    let real = folder.canonicalize().ok().filter(|real| real != folder);
    // What is in the home folder is the user's own choice.
    let home = env::home_dir();
    let starts = [folder].into_iter().chain(real.as_deref());
    let mut folders =
        starts.flat_map(|start| start.ancestors().take_while(|up| Some(*up) != home.as_deref()));
    folders.find_map(|folder| {
        launchers(program).find_map(|launcher| {
            let chooses = |path: PathBuf| match read(&path) {
                Ok(text) => (launcher.chooses_code)(text.trim_start_matches('\u{feff}')),
                Err(kind) => !matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory),
            };
            let mut names = launcher.files.split_whitespace();
            names.find(|name| files(folder, name).into_iter().any(chooses)).map(str::to_owned)
        })
    })
}

fn launchers(program: &str) -> impl Iterator<Item = &'static Launcher> {
    let is_named = move |names: &&str| is_listed(names, program);
    LAUNCHERS.iter().filter(move |launcher| launcher.programs.iter().any(is_named))
}

fn files(folder: &Path, name: &str) -> Vec<PathBuf> {
    let path = folder.join(name);
    if !name.ends_with('/') {
        return vec![path];
    }
    fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn read(path: &Path) -> Result<String, ErrorKind> {
    // Opening a pipe would wait for its other end.
    let found = fs::metadata(path).map_err(|error| error.kind())?;
    if !found.is_file() || found.len() > MAX_FILE_BYTES {
        return Err(ErrorKind::InvalidData);
    }
    let mut bytes = Vec::new();
    let read =
        fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| error.kind())?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// `lts/iron` and `3.12/envs/app` stay among the installed versions.
fn is_release(version: &str) -> bool {
    !version.starts_with(['/', '.', '~'])
        && !["..", "path:", "ref:", "://", "{"].iter().any(|mark| version.contains(mark))
}

fn versions(text: &str) -> bool {
    // mise fills in templates, which can run commands, before it drops comments.
    let mut words = text.lines().flat_map(|line| before(line, "#").split_whitespace());
    text.contains("{{") || text.contains("{%") || !words.all(is_release)
}

fn rustup(text: &str) -> bool {
    // The older form is one line that is the channel.
    let Ok(file) = text.parse::<Table>() else { return text.contains(['/', '=']) };
    let setting = |key| file.get("toolchain").and_then(|toolchain| toolchain.get(key));
    let channel = setting("channel").and_then(Value::as_str);
    setting("path").is_some() || channel.is_some_and(|channel| channel.contains('/'))
}

/// mise itself asks the user to trust the rest of the file, such as its hooks.
fn mise(text: &str) -> bool {
    fn is_published(tool: &Value) -> bool {
        match tool {
            Value::String(version) => is_release(version),
            Value::Array(versions) => versions.iter().all(is_published),
            Value::Table(options) => {
                !["path", "ref", "url"].iter().any(|key| options.contains_key(*key))
                    && options.get("version").is_none_or(is_published)
            }
            _ => true,
        }
    }
    let Ok(file) = text.parse::<Table>() else { return true };
    file.get("tools").and_then(Value::as_table).is_some_and(|all| !all.values().all(is_published))
}

fn proto(text: &str) -> bool {
    text.parse::<Table>().map_or(true, |file| file.contains_key("plugins"))
}

/// In a project that Rye manages, its `python` starts the one in `.venv`.
fn rye(text: &str) -> bool {
    let is_managed = |file: Table| file.get("tool")?.get("rye")?.get("managed")?.as_bool();
    text.parse().ok().and_then(is_managed) == Some(true)
}

fn corepack(text: &str) -> bool {
    let file: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let given = ["/packageManager", "/devEngines/packageManager/version"];
    given.iter().filter_map(|key| file.pointer(key)?.as_str()).any(|npm| npm.contains(':'))
}

fn npm(text: &str) -> bool {
    let key = |line| before(line, "=").trim().trim_matches(['"', '\'']).trim_end_matches("[]");
    let keys = || text.split(['\n', '\r']).map(key).filter(|key| !key.starts_with(['#', ';']));
    let sets = |names: &str| keys().any(|key| is_listed(names, key));
    // Code to load, places to write to, and more settings. An escape could spell any of them.
    sets("onload-script cache logs-dir globalconfig prefix userconfig")
        || keys().any(|key| key.contains('\\') || (key.contains("${") && !key.starts_with("//")))
        // npm looks for its own updates, and would send along a variable of the environment.
        || (sets("registry proxy https-proxy") && text.contains("${"))
}

fn go(text: &str) -> bool {
    switches_go(text, installed_go().as_deref())
}

/// Go starts another toolchain if the file asks for a newer one. It takes a program of that name
/// from the `PATH`, or else downloads it. Every module has a `go` line, so where the installed
/// version is unknown, only a `toolchain` line counts.
fn switches_go(text: &str, installed: Option<&str>) -> bool {
    let is_newer = |wanted| installed.map(|installed| go_version(wanted) > go_version(installed));
    let is_plain =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
    text.lines().any(|line| {
        match *before(line, "//").split_whitespace().collect::<Vec<_>>().as_slice() {
            ["toolchain", "default"] => false,
            ["toolchain", name, ..] => !is_plain(name) || is_newer(name).unwrap_or(true),
            ["go", version] => is_newer(version).unwrap_or(false),
            _ => false,
        }
    })
}

/// `go1.22.3` and `1.22rc1` as numbers. A release candidate comes before its first release.
fn go_version(name: &str) -> Vec<u64> {
    let numbers = before(before(name.trim_start_matches("go"), "rc"), "beta").split('.');
    numbers.map(|number| number.parse().unwrap_or(u64::MAX)).collect()
}

fn installed_go() -> Option<String> {
    let path = env::var_os("PATH")?;
    let program =
        env::split_paths(&path).find_map(|folder| folder.join("go").canonicalize().ok())?;
    let version = read(&program.parent()?.with_file_name("VERSION")).ok()?;
    version.split_whitespace().next().map(str::to_owned)
}

fn before<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark).map_or(text, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::switches_go;

    #[test]
    fn go_switches_only_to_a_newer_or_a_custom_toolchain() {
        for (text, with_go_1_22_3, with_unknown_go) in [
            ("go 1.22", false, false),
            ("go 1.22.3 // toolchain go1.30.0", false, false),
            ("go 1.9\r\ntoolchain default\r\n", false, false),
            ("go 1.21\ntoolchain go1.22rc9", false, true),
            ("go 1.22.10", true, false),
            ("go 1.23rc1", true, false),
            ("go 1.21\n\ttoolchain go1.23.0", true, true),
            ("toolchain go1.21.0-/../../run", true, true),
        ] {
            assert_eq!(switches_go(text, Some("go1.22.3")), with_go_1_22_3, "{text}");
            assert_eq!(switches_go(text, None), with_unknown_go, "{text}");
        }
    }
}
