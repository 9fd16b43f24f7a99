//! Where Claude Code takes its settings from.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use crate::config::places;
use crate::text;

const MANAGED: &str = match env::consts::OS.as_bytes() {
    b"macos" => "/Library/Application Support/ClaudeCode",
    b"windows" => r"C:\Program Files\ClaudeCode",
    _ => "/etc/claude-code",
};
const MAX_MIB: u64 = 8;

#[derive(Default)]
pub(super) struct Sources {
    pub(super) files: Vec<Source>,
    /// The folders that can hold skills, sub-agents and commands.
    pub(super) folders: Vec<PathBuf>,
    pub(super) plugins: Vec<PathBuf>,
    /// Whether there is a source that cannot be read.
    pub(super) is_incomplete: bool,
}

pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) json: Value,
}

impl Source {
    /// The setting `inner` of the table `outer`, or null.
    pub(super) fn setting(&self, outer: &str, inner: &str) -> &Value {
        self.json.get(outer).and_then(|table| table.get(inner)).unwrap_or(&Value::Null)
    }
}

impl Sources {
    pub(super) fn find(workspace: &Path) -> Self {
        let mut sources = Self::default();
        let chosen = env::var_os("CLAUDE_CONFIG_DIR").filter(|it| !it.is_empty());
        let user = chosen.map(PathBuf::from).or_else(|| Some(places::home()?.join(".claude")));
        let checkouts = workspace.ancestors().map(Path::to_owned).chain(main_checkout(workspace));
        let checkouts = checkouts.chain(env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from));
        sources.folders = checkouts.map(|it| it.join(".claude")).chain(user.clone()).collect();
        sources.folders.sort_unstable();
        sources.folders.dedup();
        for folder in sources.folders.clone() {
            for name in ["settings.json", "settings.local.json", "remote-settings.json"] {
                sources.add_file(folder.join(name));
            }
        }
        let managed = Path::new(MANAGED);
        sources.folders.push(managed.join(".claude"));
        sources.add_file(managed.join("managed-settings.json"));
        for entry in managed.join("managed-settings.d").read_dir().into_iter().flatten().flatten() {
            if entry.path().extension().is_some_and(|it| it == "json") {
                sources.add_file(entry.path());
            }
        }
        callers().iter().for_each(|(folder, words)| sources.add_options(folder, words));
        user.iter().for_each(|user| sources.add_installed_plugins(user));
        sources
    }

    fn read(&mut self, path: &Path) -> Option<Value> {
        match fs::File::open(path).and_then(|file| text::read_all(file, MAX_MIB)) {
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
            Ok(text) if text.trim().is_empty() => None,
            read => {
                let json = read.ok().and_then(|text| serde_json::from_str(&text).ok());
                self.is_incomplete |= json.is_none();
                json
            }
        }
    }

    fn add_file(&mut self, path: PathBuf) {
        let json = self.read(&path);
        self.files.extend(json.map(|json| Source { path, json }));
    }

    fn add_installed_plugins(&mut self, user: &Path) {
        let Some(installed) = self.read(&user.join("plugins/installed_plugins.json")) else {
            return;
        };
        for (name, copies) in
            installed.get("plugins").and_then(Value::as_object).into_iter().flatten()
        {
            let said =
                self.files.iter().filter_map(|it| it.setting("enabledPlugins", name).as_bool());
            if said.max() != Some(false) {
                let copies = copies.as_array().map_or(std::slice::from_ref(copies), Vec::as_slice);
                let folders = copies.iter().filter_map(|copy| copy["installPath"].as_str());
                self.plugins.extend(folders.map(PathBuf::from));
            }
        }
    }

    /// The options of one process, which may be Claude Code.
    fn add_options(&mut self, folder: &Path, words: &[String]) {
        let (mut option, path) = ("", folder.join("(the command line)"));
        for word in words {
            let value = match word.split_once('=') {
                _ if !word.starts_with("--") => word,
                Some((name, value)) => {
                    option = name;
                    value
                }
                None => {
                    option = word;
                    continue;
                }
            };
            let inline = serde_json::from_str::<Value>(value).ok().filter(Value::is_object);
            match (option, inline) {
                ("--disallowedTools" | "--disallowed-tools", _) => {
                    let json = json!({ "permissions": { "deny": listed_rules(value) } });
                    self.files.push(Source { path: path.clone(), json });
                    // It takes any number of values.
                    continue;
                }
                ("--settings" | "--managed-settings" | "--agents", Some(json)) => {
                    self.files.push(Source { path: path.clone(), json });
                }
                ("--settings" | "--agents", None) => {
                    // It was read once, and may have been a pipe.
                    let file = folder.join(value);
                    let is_plain = file.is_file() && !file.starts_with("/dev");
                    self.is_incomplete |= !is_plain;
                    is_plain.then(|| self.add_file(file));
                }
                ("--plugin-dir", _) if folder.join(value).is_dir() => {
                    self.plugins.push(folder.join(value));
                }
                ("--plugin-dir" | "--plugin-url", _) => self.is_incomplete = true,
                ("--add-dir", _) => {
                    self.folders.push(folder.join(value).join(".claude"));
                    continue;
                }
                _ => {}
            }
            option = "";
        }
    }
}

/// Commas and spaces part them, but not within brackets.
fn listed_rules(list: &str) -> Vec<&str> {
    let mut is_inside = false;
    let parts = |c| {
        is_inside = c == '(' || (is_inside && c != ')');
        !is_inside && matches!(c, ',' | ' ')
    };
    list.split(parts).collect()
}

/// A linked worktree shares the local settings of the checkout that it was made from.
fn main_checkout(workspace: &Path) -> Option<PathBuf> {
    let marker = workspace.ancestors().map(|it| it.join(".git")).find(|it| it.exists())?;
    let text = fs::read_to_string(Some(&marker).filter(|it| it.is_file())?).ok()?;
    let own = marker.with_file_name(text.strip_prefix("gitdir: ")?.trim_end());
    own.ancestors().nth(3).map(Path::to_owned)
}

/// The folder and the words of each process above this one, where there is a `/proc`.
fn callers() -> Vec<(PathBuf, Vec<String>)> {
    let parent = |process: &PathBuf| {
        let status = fs::read_to_string(process.join("status")).ok()?;
        let number = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Some(Path::new("/proc").join(number.trim()))
    };
    let describe = |process: PathBuf| {
        let words = String::from_utf8_lossy(&fs::read(process.join("cmdline")).ok()?).into_owned();
        let folder = process.join("cwd").read_link().ok()?;
        Some((folder, words.split('\0').map(str::to_owned).collect()))
    };
    std::iter::successors(parent(&"/proc/self".into()), parent).filter_map(describe).collect()
}
