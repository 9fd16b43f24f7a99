//! Decides which arguments of a tool that we know nothing of are paths, and what it does with them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use harness_gate::JsonText;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::config::places::expand_home;

const MAX_PATH_BYTES: usize = 4096;
const MAX_PATHS: usize = 1024;
/// Each costs a look at the disk.
const MAX_TEXTS: usize = 100_000;
const MAX_FOLDERS: usize = 8;

#[rustfmt::skip]
const PATH_WORDS: &[&str] = &[
    "path", "file", "filename", "filepath", "pathname", "dir", "directory", "directorie", "dirname",
    "dirpath", "folder", "cwd", "workdir", "outfile", "infile", "outdir",
];
/// Before `path`, each of these says that it is not one of the file system.
const OTHER_PATHS: &[&str] = &["json", "jmes", "x", "url", "api", "http", "field", "property"];
/// Such an argument is often a path, and often something else.
#[rustfmt::skip]
const PLACE_WORDS: &[&str] = &[
    "source", "src", "from", "input", "destination", "dest", "dst", "target", "to", "output", "out",
    "location", "uri", "root", "repo", "attachment", "document", "notebook",
];
const OUTPUT_WORDS: &[&str] =
    &["destination", "dest", "dst", "to", "output", "out", "outfile", "outdir", "save", "new"];

/// Words that can come before the verb in a tool's name.
const SUBJECTS: &[&str] = &["git", "fs", "filesystem", "file", "directory", "folder", "code"];
const SEARCH_VERBS: &[&str] = &["search", "grep", "rg", "ripgrep"];
#[rustfmt::skip]
const READ_VERBS: &[&str] = &[
    "read", "get", "view", "show", "cat", "head", "tail", "find", "list", "ls", "tree", "stat",
    "info", "exist", "glob", "lsp",
];
const GIT_READ_VERBS: &[&str] = &["statu", "log", "diff", "blame"];
#[rustfmt::skip]
const WRITE_VERBS: &[&str] = &[
    "write", "edit", "create", "update", "set", "put", "save", "append", "insert", "replace", "patch",
    "apply", "add", "fix", "format", "modify", "download", "export", "run", "exec", "execute", "and",
    "or",
];
/// These act on all that is under a folder.
#[rustfmt::skip]
const TREE_VERBS: &[&str] = &[
    "delete", "remove", "rm", "move", "mv", "rename", "copy", "cp", "archive", "zip", "pack", "sync",
    "upload",
];

/// What a tool does with a path.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Use {
    Read,
    Search,
    /// It may read it, write it, or both.
    Any,
    /// The same, for all that is under it too.
    Tree,
}

#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct PathArgument {
    /// Absolute, unless it starts with `~`.
    pub(super) path: String,
    pub(super) used: Use,
    /// It is a bare word, and a path only in that a file has that name.
    pub(super) is_guess: bool,
}

pub(super) struct Tool<'a> {
    /// Without its server's.
    pub(super) name: &'a str,
    pub(super) is_read_only: bool,
    /// The JSON Schema of its input, or null.
    pub(super) schema: &'a Value,
    /// The arguments that the user says are paths, each a name or names joined by dots.
    pub(super) declared: &'a [&'a str],
}

/// How much says that an argument is a path, before a look at its value.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Hint {
    None,
    Place,
    Path,
}

#[derive(Clone)]
struct Argument {
    /// The names that lead to it, joined by dots.
    name: String,
    hint: Hint,
    used: Use,
}

struct Walk<'a> {
    tool: &'a Tool<'a>,
    texts: Vec<(Cow<'a, str>, Hint, Use)>,
}

/// The paths in the arguments, taken from each of the folders in which the tool may work.
///
/// `None` if there are more than can be checked.
pub(super) fn find(
    tool: &Tool<'_>,
    arguments: JsonText<'_>,
    folders: &[&str],
) -> Option<BTreeSet<PathArgument>> {
    let mut walk = Walk { tool, texts: Vec::new() };
    walk.value(
        arguments,
        &[tool.schema],
        &Argument { name: String::new(), hint: Hint::None, used: use_of(tool) },
    );
    let mut texts = walk.texts;
    if texts.len() > MAX_TEXTS {
        return None;
    }
    texts.sort_unstable();
    texts.dedup();

    // One argument often names a folder, and another a file in it.
    let mut folders: Vec<_> = folders.iter().map(|folder| Path::new(folder).to_owned()).collect();
    let named = texts.iter().filter(|(_, hint, _)| *hint != Hint::None);
    let named = named.flat_map(|(text, ..)| folders.iter().map(move |folder| folder.join(&**text)));
    let named: Vec<_> = named.filter(|path| path.is_dir()).take(MAX_FOLDERS).collect();
    let own_folders = folders.len();
    folders.extend(named);

    let mut paths = BTreeSet::new();
    for (text, hint, used) in &texts {
        let text: &str = text;
        for (index, folder) in folders.iter().enumerate() {
            let path = folder.join(text);
            let is_own = index < own_folders;
            if !is_own
                && (*hint == Hint::None
                    || folders.iter().take(own_folders).any(|own| own.join(text).is_dir()))
            {
                continue;
            }
            let Some(is_guess) = judge(text, *hint, folder) else { continue };
            let path = if text.starts_with('~') {
                text.to_owned()
            } else {
                path.to_string_lossy().into_owned()
            };
            paths.insert(PathArgument { path, used: *used, is_guess });
        }
        if paths.len() > MAX_PATHS {
            return None;
        }
    }
    Some(paths)
}

/// `None` if the text is not a path, and otherwise whether that is only a guess.
fn judge(text: &str, hint: Hint, folder: &Path) -> Option<bool> {
    let exists = |path: &str| folder.join(path).symlink_metadata().is_ok();
    let is_one_word = !text.contains(|c: char| c.is_whitespace() || c == '@');
    match (hint, text.trim_start_matches('/').split_once('/')) {
        (Hint::Path, _) => Some(false),
        (Hint::Place, _) if exists(text) || (is_one_word && text.contains(['/', '.'])) => {
            Some(false)
        }
        _ if !text.contains(char::is_alphanumeric) => None,
        (_, Some((first, _))) => {
            let start = if text.starts_with('/') { &format!("/{first}") } else { first };
            (exists(start) || (is_one_word && first.starts_with('.'))).then_some(false)
        }
        (_, None) => exists(text).then_some(true),
    }
}

impl<'a> Walk<'a> {
    fn value(&mut self, value: JsonText<'a>, schemas: &[&Value], argument: &Argument) {
        if self.texts.len() > MAX_TEXTS {
            return;
        }
        let schemas = alternatives(schemas, self.tool.schema);
        let described = schemas.iter().any(|schema| describes_path(schema));
        let hint = if described { Hint::Path } else { argument.hint };
        if let Some(text) = value.string() {
            return self.text(text, hint, argument.used);
        }
        if value.as_str().starts_with('[') {
            let schemas: Vec<_> = schemas.iter().map(|schema| &schema["items"]).collect();
            let argument = Argument { hint, ..argument.clone() };
            return value.items().for_each(|item| self.value(item, &schemas, &argument));
        }
        for (key, field) in value.fields() {
            let properties = schemas.iter().filter_map(|it| it.get("properties")?.get(&*key));
            let schemas: Vec<_> = properties.collect();
            self.value(field, &schemas, &self.field(argument, &key));
            // Some tools take a table from paths to contents.
            if key.contains(['/', '.']) {
                self.text(key, argument.hint, argument.used);
            }
        }
    }

    fn field(&self, parent: &Argument, key: &str) -> Argument {
        let name =
            if parent.name.is_empty() { key.to_owned() } else { format!("{}.{key}", parent.name) };
        let is_declared = self.tool.declared.iter().any(|it| *it == name || *it == key);
        let words = words(key);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let hint = match words.as_slice() {
            _ if is_declared => Hint::Path,
            _ if key.contains(['/', '.']) => Hint::None,
            [.., before, "path"] if OTHER_PATHS.contains(before) => Hint::None,
            [.., last] | [.., last, "name" | "list"] if PATH_WORDS.contains(last) => Hint::Path,
            [.., last, "name" | "list"] if PATH_WORDS.contains(last) => Hint::Path,
            [first, "to" | "a" | "b", ..] if PATH_WORDS.contains(first) => Hint::Path,
            ["name"] => parent.hint,
            [.., last] if PLACE_WORDS.contains(last) => Hint::Place,
            _ => Hint::None,
        };
        let is_output = words.iter().any(|word| OUTPUT_WORDS.contains(word))
            && words.get(1) != Some(&"to")
            || words.first() == Some(&"save");
        let used = if is_output && !self.tool.is_read_only {
            parent.used.max(Use::Any)
        } else {
            parent.used
        };
        Argument { name, hint, used }
    }

    fn text(&mut self, given: Cow<'a, str>, hint: Hint, used: Use) {
        // Servers differ in whether they take white space and quotes off a path.
        let text = given.trim().trim_matches(['"', '\'']);
        let (text, hint) = match file_url(text) {
            Some(path) => (path.into(), Hint::Path),
            None if hint != Hint::Path && (text.contains("://") || text.contains('\n')) => return,
            None if text == given && !text.starts_with('~') => (given, hint),
            None => (expand_home(text).into(), hint),
        };
        if !text.is_empty() && (hint == Hint::Path || text.len() <= MAX_PATH_BYTES) {
            self.texts.push((text, hint, used));
        }
    }
}

fn file_url(text: &str) -> Option<String> {
    let (_, rest) =
        text.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let rest = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let path = rest.split(['?', '#']).next()?;
    Some(expand_home(&percent_decode_str(path).decode_utf8_lossy()))
}

/// A tool is taken to do no more than read only if its name starts by saying so, and says nothing else.
fn use_of(tool: &Tool<'_>) -> Use {
    let words = words(tool.name);
    let has = |verbs: &[&str]| words.iter().any(|word| verbs.contains(&&**word));
    let verb = words.iter().map(String::as_str).find(|word| !SUBJECTS.contains(word)).unwrap_or("");
    match () {
        () if tool.is_read_only && has(SEARCH_VERBS) => Use::Search,
        () if tool.is_read_only => Use::Read,
        () if has(TREE_VERBS) => Use::Tree,
        () if has(WRITE_VERBS) => Use::Any,
        () if SEARCH_VERBS.contains(&verb) => Use::Search,
        () if READ_VERBS.contains(&verb) || (has(&["git"]) && GIT_READ_VERBS.contains(&verb)) => {
            Use::Read
        }
        () => Use::Any,
    }
}

/// The schemas, with those that they refer to or offer a choice of.
fn alternatives<'a>(schemas: &[&'a Value], whole: &'a Value) -> Vec<&'a Value> {
    const MAX_SCHEMAS: usize = 32;
    let mut all: Vec<_> = schemas.iter().copied().filter(|schema| schema.is_object()).collect();
    for index in 0..MAX_SCHEMAS {
        let Some(&schema) = all.get(index) else { break };
        all.extend(schema["$ref"].as_str().and_then(|it| whole.pointer(it.strip_prefix('#')?)));
        all.extend(
            ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).flatten(),
        );
        all.truncate(MAX_SCHEMAS);
    }
    all
}

fn describes_path(schema: &Value) -> bool {
    let text = |key| words(schema[key].as_str().unwrap_or(""));
    let is_path_word = |word: &String| PATH_WORDS.contains(&&**word);
    // What it is comes first: "The file to read", but "Text to write to the file".
    let is_about_path = |words: Vec<String>| {
        let is_link = |word: &&String| {
            ["to", "of", "for", "in", "from", "that", "with", "on", "by"].contains(&&***word)
        };
        let subject: Vec<_> = words.iter().take(12).take_while(|word| !is_link(word)).collect();
        let names_a_file = words.first().is_some_and(|it| it == "name")
            || words.get(1).is_some_and(|it| it == "name");
        let is_other = subject.iter().any(|word| {
            OTHER_PATHS.contains(&&***word) || ["content", "text", "type", "id"].contains(&&***word)
        });
        !is_other
            && (subject.into_iter().any(is_path_word)
                || (names_a_file && words.iter().take(6).any(is_path_word)))
    };
    schema.get("enum").is_none()
        && (text("format").iter().any(is_path_word)
            || is_about_path(text("description"))
            || is_about_path(text("title")))
}

/// The words of `snake_case`, `camelCase` or prose, in lower case and without a plural's `s`.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (vec![String::new()], ' ');
    for c in name.chars().take(200) {
        if !c.is_alphabetic() || (c.is_uppercase() && previous.is_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphabetic()) {
            word.extend(c.to_lowercase());
        }
        previous = c;
    }
    let singular = |word: String| {
        word.strip_suffix('s')
            .filter(|it| it.len() > 2 && *it != "jme")
            .map(str::to_owned)
            .unwrap_or(word)
    };
    words.into_iter().filter(|word| !word.is_empty()).map(singular).collect()
}
