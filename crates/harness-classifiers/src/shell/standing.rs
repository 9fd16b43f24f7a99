//! Which objections to a command a sandbox does not answer.

use crate::finding::{Concern, Finding};
use crate::lists::is_listed;

/// Of the programs that run code, these need a daemon, a terminal or other processes.
const NEED_THE_HOST: &str = "docker emacs nano nsenter nvim osascript podman screen tmux vi vim";
/// Of those that change the shell or the system, these reach only their own shell and files.
const STAY_INSIDE: &str = "alias cd chmod declare export getopts hash install let link ln local \
    mapfile patch popd pushd read readarray readonly set shopt tar typeset umask unset unzip";

pub(super) const CONTROL_CHARACTER: &str = "a control character";

/// Whether an objection to a command's text stands though the command is confined.
pub(super) fn stands(finding: &Finding) -> bool {
    match finding.concern {
        Concern::Construct(construct) => construct == CONTROL_CHARACTER,
        Concern::RunsCode => is_listed(NEED_THE_HOST, &finding.part),
        Concern::Environment | Concern::System => !is_listed(STAY_INSIDE, &finding.part),
        Concern::Dynamic
        | Concern::Variable
        | Concern::UnknownProgram
        | Concern::UnknownArgument
        | Concern::MissingArgument => false,
        _ => true,
    }
}
