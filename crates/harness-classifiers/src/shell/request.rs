//! Prepares a command into a request.

use harness_gate::{RequestDraft, Requirement};

use super::walk::trace;
use crate::settings::Settings;
use crate::syntax;

const MAX_SUMMARY_BYTES: usize = 200;
/// Nobody runs a longer one twice, and a rule for it would be in its request three times more.
const MAX_SAVABLE_BYTES: usize = 8192;

/// Prepares a call of a shell tool, in an absolute working directory.
///
/// A request's text has no outer white space, so the command is trimmed. Where that would change
/// what bash does, as in `rm a\ `, an empty comment is put after it instead.
///
/// "Always" offers a rule such as `cargo test <args>` for the build tools and everyday git commands
/// that are known, which [`ShellRules`](crate::ShellRules) recognises. Anything else gets a rule for
/// exactly this text, or none if the text does not settle what runs.
///
/// ```
/// use harness_classifiers::{Settings, shell_request};
///
/// let draft = shell_request(&Settings::default(), "bash", " cargo test -q | tail\n", "/ws");
/// // A session supplies these two itself.
/// let request = draft.execution_id("1").expires_at_unix_milli(1).build()?;
/// assert_eq!(request.command(), "cargo test -q | tail");
/// assert_eq!(request.requirements()[0].candidates()[0].match_text(), "cargo test <args>");
/// # Ok::<(), harness_gate::ValidationError>(())
/// ```
pub fn shell_request(
    settings: &Settings,
    tool_name: &str,
    command: &str,
    working_directory: &str,
) -> RequestDraft {
    let command = without_outer_space(command);
    let mut requirement = Requirement::command(&command);
    for (text, description) in candidates(settings, &command, working_directory) {
        requirement = requirement.with_candidate(text, description);
    }
    let fits = command.len() <= MAX_SUMMARY_BYTES && !command.contains('\n');
    let summary =
        if fits { command.clone() } else { format!("A command of {} bytes", command.len()) };
    let draft = RequestDraft::new(tool_name).summary(summary).working_directory(working_directory);
    draft.command(command).require(requirement)
}

pub(crate) fn is_command(requirement: &Requirement) -> bool {
    requirement.kind() == Requirement::COMMAND_EXECUTE
}

fn candidates(settings: &Settings, command: &str, folder: &str) -> Vec<(String, String)> {
    let (mut effects, trace) = trace(settings, command, folder);
    if trace.is_open_ended {
        return Vec::new();
    }
    effects.findings.clear();
    let stays_inside = effects.screen(settings, folder).without_files().is_allowed();
    let parts = trace.parts.iter().filter(|part| !part.is_filter);
    let wider: Option<Vec<&String>> = parts.map(|part| part.wider.as_ref()).collect();
    match wider.filter(|rules| !rules.is_empty() && trace.redirects.is_empty()) {
        Some(mut rules) if stays_inside => {
            rules.sort_unstable();
            rules.dedup();
            let describe = |rule| format!("Run {rule}, with known flags and paths in this folder");
            rules.into_iter().map(|rule| (rule.clone(), describe(rule))).collect()
        }
        _ if command.len() > MAX_SAVABLE_BYTES => Vec::new(),
        _ => vec![(command.to_owned(), format!("Run exactly {command}"))],
    }
}

/// To bash only space, tab and line feed are blank. Other white space is part of a word.
fn without_outer_space(command: &str) -> String {
    let is_blank = |c| matches!(c, ' ' | '\t' | '\n');
    let command = command.trim_start_matches(is_blank);
    let trimmed = command.trim_end_matches(is_blank);
    let removed = command.split_at(trimmed.len()).1;
    // Blanks after a delimiter keep a here-document open, and in an open one they are its text.
    let in_here_document = || {
        trimmed.contains("<<") && (!removed.starts_with('\n') || syntax::parse(trimmed).is_err())
    };
    let matters = trimmed.ends_with(char::is_whitespace)
        || (!removed.is_empty() && (trimmed.ends_with('\\') || in_here_document()));
    let head = if command.starts_with(char::is_whitespace) { "\\\n" } else { "" };
    if matters { [head, command, "\n#"].concat() } else { [head, trimmed].concat() }
}
