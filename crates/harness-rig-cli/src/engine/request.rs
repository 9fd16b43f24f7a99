//! Says what a tool call needs, in the terms that rules and classifiers judge.

use std::collections::BTreeSet;
use std::path::Path;

use harness_classifiers::{FileRequest, Level, ShellClassifier, shell_request};
use harness_gate::{Request, RequestDraft, Requirement};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Engine;
use crate::action::{Action, Effect};
use crate::config::places::expand_home;

/// Using a tool that a trusted server calls read-only.
pub(super) const READ_ONLY_TOOL: &str = "tool.read_only";

/// No access, rule or classifier meets a requirement of this kind, and none can be saved for it.
const RESERVED: &str = "person";

const MAX_PATH_BYTES: usize = 4096;
const MAX_CHECKED_ARGUMENTS: usize = 1024;

impl Engine {
    /// The request for a call of one of an agent's tools, made in this absolute folder.
    pub(crate) fn request(
        &self,
        tool: &str,
        action: &Action,
        arguments: &Value,
        folder: &str,
    ) -> RequestDraft {
        let folder = &folder_of(action, folder);
        let files = FileRequest::new(tool, folder);
        let request = match &action.effect {
            Effect::Run(command) => shell_request(&self.settings, tool, command, folder),
            Effect::Read { path, glob } => {
                files.search(&expand_home(path), glob.as_deref().map(expand_home).as_deref()).into()
            }
            Effect::Write(paths) => {
                paths.iter().fold(files, |files, path| files.write(&expand_home(path))).into()
            }
            Effect::Unknown => self.opaque_request(tool, false, arguments, folder),
        };
        action.reservation.into_iter().fold(request, reserve)
    }

    /// The request for a call of an MCP tool, which rules know as `mcp__SERVER__TOOL`.
    ///
    /// `server` is the user's name for the server, never the one that it gives itself.
    pub(crate) fn mcp_request(
        &self,
        server: &str,
        tool: &str,
        claims_read_only: bool,
        arguments: &Value,
        root: &str,
    ) -> RequestDraft {
        let is_trusted = self.config.file.mcp.trusted_servers.iter().any(|name| name == server);
        let tool = format!("mcp__{server}__{tool}");
        self.opaque_request(&tool, claims_read_only && is_trusted, arguments, root)
    }

    /// The lowest level at which the classifiers could approve such an action.
    pub(crate) fn needed_level(&self, action: &Action, root: &str, folder: &str) -> Option<Level> {
        match &action.effect {
            Effect::Run(command) => ShellClassifier::new(&self.settings)
                .judge(command, root, &folder_of(action, folder))
                .needed_level(),
            Effect::Read { .. } => Some(Level::Read),
            Effect::Write(_) => Some(Level::Edit),
            Effect::Unknown => None,
        }
    }

    /// A rule for a tool covers any arguments, so one that names a protected file or one of our own
    /// is made a requirement too.
    fn opaque_request(
        &self,
        tool: &str,
        only_reads: bool,
        arguments: &Value,
        folder: &str,
    ) -> RequestDraft {
        let mut request =
            RequestDraft::new(tool).working_directory(folder).require(if only_reads {
                Requirement::new(READ_ONLY_TOOL, tool, format!("Use {tool}, which only reads"))
            } else {
                Requirement::tool(tool)
            });
        let mut paths = BTreeSet::new();
        collect_paths(arguments, &mut paths);
        if paths.len() > MAX_CHECKED_ARGUMENTS {
            return reserve(request, "Pass more arguments than can be checked for protected files");
        }
        let reach = |path: String| {
            let files = FileRequest::new(tool, folder);
            let files = if only_reads { files.read(&path) } else { files.write(&path) };
            RequestDraft::from(files).build().ok()
        };
        let is_protected = |request: &Request| self.protection(request).is_some();
        let mut named = BTreeSet::new();
        for protected in paths.into_iter().filter_map(reach).filter(is_protected) {
            for requirement in protected.requirements() {
                if named.insert(requirement.match_text().to_owned()) {
                    request = request.require(requirement.clone());
                }
            }
        }
        request
    }
}

/// Adds something that only a person can approve. Deny and ask rules still see the rest.
pub(crate) fn reserve(request: RequestDraft, what: &str) -> RequestDraft {
    request.require(Requirement::new(RESERVED, what, what))
}

fn folder_of(action: &Action, agents_folder: &str) -> String {
    let Some(folder) = &action.folder else { return agents_folder.to_owned() };
    let folder = Path::new(agents_folder).join(expand_home(folder));
    folder.components().collect::<std::path::PathBuf>().to_string_lossy().into_owned()
}

/// Every text in the arguments that could be a path, until there are too many.
fn collect_paths(value: &Value, paths: &mut BTreeSet<String>) {
    let mut add = |text: &str| {
        let text = text.trim().trim_matches(['"', '\'']);
        let could_be_path =
            !text.is_empty() && text.len() <= MAX_PATH_BYTES && !text.contains('\n');
        if could_be_path && paths.len() <= MAX_CHECKED_ARGUMENTS {
            paths.insert(match text.strip_prefix("file://") {
                Some(path) => percent_decode_str(path).decode_utf8_lossy().into_owned(),
                None => expand_home(text),
            });
        }
    };
    match value {
        Value::String(text) => add(text),
        Value::Array(items) => items.iter().for_each(|item| collect_paths(item, paths)),
        Value::Object(fields) => {
            // Some tools take a table from paths to contents.
            fields.keys().filter(|key| key.contains(['/', '.'])).for_each(|key| add(key));
            fields.values().for_each(|field| collect_paths(field, paths));
        }
        _ => {}
    }
}
