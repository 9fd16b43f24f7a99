//! The request for a tool that only its name and its arguments say anything about.
//!
//! Invariant: no text of the arguments is in the request, which is stored.

use std::path::Path;

use harness_classifiers::{FileRequest, shell_request};
use harness_gate::{Arguments, RequestDraft, Requirement};

use super::path_arguments::{self, PathArgument, Tool, Use};
use crate::call::Call;
use crate::folder;
use crate::rules::objection::Objection;
use crate::rules::tools::READ_ONLY_TOOL;
use crate::workspace::Workspace;

pub(super) fn request(call: &Call, folder: &str, workspace: &Workspace) -> RequestDraft {
    let tool = &call.tool;
    let request =
        RequestDraft::new(tool).working_directory(&workspace.root).require(if call.is_read_only {
            Requirement::new(READ_ONLY_TOOL, tool, format!("Use {tool}, which only reads"))
        } else {
            Requirement::tool(tool)
        });
    let objection = objection(call, folder, workspace);
    objection.iter().map(|it| it.requirement("Use a path")).fold(request, RequestDraft::require)
}

/// A rule for a tool covers any arguments, but every rule for a path holds for those among them.
fn objection(call: &Call, folder: &str, workspace: &Workspace) -> Option<Objection> {
    let declared = workspace.policy.path_arguments(&call.tool)?;
    let in_server = call.tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    let tool = Tool {
        name: in_server.map_or(&call.tool, |(_, name)| name),
        is_read_only: call.is_read_only,
        schema: &call.schema,
        declared: &declared,
    };
    let find = |it: &Arguments| path_arguments::find(&tool, it.text(), &[folder, &workspace.root]);
    let Some(paths) = call.arguments().and_then(find) else {
        return Some(Objection::Ask("more arguments than can be checked for paths".to_owned()));
    };
    paths.into_iter().filter_map(|path| against(&call.tool, &path, workspace)).max()
}

fn against(tool: &str, argument: &PathArgument, workspace: &Workspace) -> Option<Objection> {
    let (used, root) = (argument.used, &workspace.root);
    let (path, files) = (folder::respelt(&argument.path, root), FileRequest::new(tool, root));
    let is_whole = matches!(used, Use::Search | Use::Tree) && Path::new(&path).is_dir();
    let reads =
        if is_whole { files.clone().search(&path, None) } else { files.clone().read(&path) };
    let mut objection = workspace.objection(reads.into());
    if used >= Use::Any {
        objection = objection.max(workspace.objection_to_writes(files.write(&path).into()));
    }
    // Rules know what such a tool can do to the files under a folder only as this command.
    if is_whole
        && used == Use::Tree
        && let Ok(word) = shlex::try_quote(&path)
    {
        let removal =
            shell_request(&workspace.policy.settings, tool, &format!("rm -r {word}"), root);
        objection = objection.max(workspace.objection_of_path_rules(removal));
    }
    match objection? {
        Objection::Deny(rule) if argument.is_guess => Some(Objection::Ask(rule)),
        objection => Some(objection),
    }
}
