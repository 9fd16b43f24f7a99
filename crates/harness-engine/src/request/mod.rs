//! Says what a tool call needs, in the terms that rules and classifiers judge.

mod opaque;
mod path_arguments;
mod unreadable;

use std::path::{Path, PathBuf};

use harness_classifiers::{FileRequest, Level, Placement, shell_request};
use harness_gate::RequestDraft;

use crate::action::Effect;
use crate::call::Call;
use crate::config::places::expand_home;
use crate::folder;
use crate::rules::objection::{Objection, reserved};
use crate::sandbox::hint;
use crate::workspace::Workspace;

pub(crate) fn of(call: &Call, workspace: &Workspace) -> RequestDraft {
    let Call { tool, action, .. } = call;
    let (settings, root) = (&workspace.policy.settings, &workspace.root);
    let folder = &folder_of(call, root);
    let files = FileRequest::new(tool, folder);
    let path = |path: &str| folder::respelt(&expand_home(path), root);
    let glob = |glob: &Option<String>| glob.as_deref().map(path);
    let request: RequestDraft = match &action.effect {
        Effect::Run(command) => shell_request(settings, tool, command, folder),
        Effect::RunUnreadable(script) => unreadable::request(tool, script, folder, workspace),
        Effect::Read(file) => files.read(&path(file)).into(),
        Effect::List { path: start, glob: only } => {
            files.list(&path(start), glob(only).as_deref()).into()
        }
        Effect::Search { path: start, glob: only, file_type } => {
            files.ripgrep(&path(start), glob(only).as_deref(), file_type.as_deref()).into()
        }
        Effect::Write(paths) => paths.iter().fold(files, |it, file| it.write(&path(file))).into(),
        Effect::Unknown => opaque::request(call, folder, workspace),
    };
    let leaves = matches!(&action.effect, Effect::Run(command) if hint::asks_to_leave(command));
    let leaves = (leaves && workspace.policy.config.has_sandbox())
        .then(|| Objection::Ask("leaving the sandbox".to_owned()).requirement("Make a request"));
    let is_exceeded = |(level, _): &(Level, _)| {
        needed_level(&action.effect, folder, workspace).is_none_or(|it| it > *level)
    };
    let reservation = action.reservation.or_else(|| Some(action.ceiling.filter(is_exceeded)?.1));
    let more =
        reservation.map(reserved).into_iter().chain(call.placement.map(Placement::requirement));
    more.chain(leaves).fold(request, RequestDraft::require)
}

/// The lowest level at which the classifiers could approve it.
fn needed_level(effect: &Effect, folder: &str, workspace: &Workspace) -> Option<Level> {
    match effect {
        Effect::Run(command) => {
            workspace.policy.shell.judge(command, &workspace.root, folder).needed_level()
        }
        Effect::Read(_) | Effect::List { .. } | Effect::Search { .. } => Some(Level::Read),
        Effect::Write(_) => Some(Level::Edit),
        Effect::RunUnreadable(_) | Effect::Unknown => None,
    }
}

pub(crate) fn folder_of(call: &Call, root: &str) -> String {
    let steps = call.folder.iter().chain(&call.action.folder);
    let folder = steps.fold(PathBuf::from(root), |folder, step| folder.join(expand_home(step)));
    if folder == Path::new(root) {
        return root.to_owned();
    }
    // A process starts where its folder leads, and its `..` is the parent of that.
    folder::real_or_given(&folder).to_string_lossy().into_owned()
}
