//! The roles that an argument can have.

use super::{forge, scripts, tasks};
use crate::error::SettingError;

/// What a program does with an operand or with the value of a flag.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Role {
    Text,
    OneOf(Vec<String>),
    /// A path whose name or metadata is read.
    List,
    Read,
    Write,
    /// A path that is searched, with the symlinks under it followed. By default, `.`.
    Tree,
    /// A folder that the program moves to first.
    Directory,
    // Only built-in programs have the roles from here on.
    /// Text, even if it looks like a flag.
    Anything,
    /// Two words of text.
    Pair,
    /// A glob that the program itself applies to file names.
    Pattern,
    /// A git revision, pathspec or `revision:path`; also a `file::test` id.
    Revision,
    /// A path that is read, for a program that takes `host:file` or `module@version` as remote.
    Local,
    /// A file or folder that is copied to.
    Destination,
    /// A suffix. Each file that is written is first kept under its name with this added.
    Backup,
    /// The name of a script or target in the project's task runner.
    Task,
    GradleTask,
    MavenGoal,
    /// A plain name, as of a branch or a remote. It is no URL.
    Name,
    /// A path that is deleted.
    Remove,
    /// To gh, `OWNER/NAME`.
    Repository,
    /// To gh, a pull request, issue, run or release.
    Item,
    Endpoint,
    Header,
    Number,
    /// Digits, for a flag that leaves any other word to be an operand, as `make -j` does.
    Count,
    /// `+FORMAT`. With any other operand, `date` sets the clock.
    DateFormat,
    /// A file, or a folder whose files are rewritten through any symlinks.
    Rewrite,
    /// A key of git's configuration, or a pattern for keys, in a section that holds no token.
    GitKey,
    Sed,
    /// A sed script that GNU sed takes as a file to write.
    SedOrFile,
    Awk,
    Jq,
    Format,
    /// The rest selects and calls a subcommand.
    Subcommand,
    /// The rest is a command, run as it is.
    Command,
    /// The rest is assignments and then a command.
    Environment,
    /// The rest is a build tool, run from the project's dependencies.
    Tool,
    /// The same, but downloaded unless it is in `node_modules`.
    Package,
    /// A shell script.
    Script,
}

pub(super) const UNKNOWN_ROLE: SettingError = SettingError::new(
    "role",
    "must be `text`, `list`, `read`, `write`, `tree`, `directory` or choices such as `{a,b}`",
);

/// The sections of git's configuration that hold no token.
const GIT_SECTIONS: &str = "branch commit core diff fetch init merge pull push rebase remote user";
/// The lists that roles consult, for the revision.
#[cfg(test)]
pub(super) fn lists() -> impl Iterator<Item = &'static str> {
    tasks::LISTS.into_iter().chain([GIT_SECTIONS])
}

impl Role {
    pub(super) fn parse(name: &str) -> Result<Self, SettingError> {
        if let Some(choices) = name.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return Ok(Self::OneOf(choices.split(',').map(str::to_owned).collect()));
        }
        Ok(match name {
            "text" => Self::Text,
            "list" => Self::List,
            "read" => Self::Read,
            "write" => Self::Write,
            "tree" => Self::Tree,
            "directory" => Self::Directory,
            "anything" => Self::Anything,
            "pair" => Self::Pair,
            "pattern" => Self::Pattern,
            "revision" => Self::Revision,
            "local" => Self::Local,
            "destination" => Self::Destination,
            "backup" => Self::Backup,
            "task" => Self::Task,
            "gradle-task" => Self::GradleTask,
            "maven-goal" => Self::MavenGoal,
            "name" => Self::Name,
            "remove" => Self::Remove,
            "repository" => Self::Repository,
            "item" => Self::Item,
            "endpoint" => Self::Endpoint,
            "header" => Self::Header,
            "date-format" => Self::DateFormat,
            "rewrite" => Self::Rewrite,
            "number" => Self::Number,
            "count" => Self::Count,
            "git-key" => Self::GitKey,
            "sed-or-file" => Self::SedOrFile,
            "sed" => Self::Sed,
            "awk" => Self::Awk,
            "jq" => Self::Jq,
            "format" => Self::Format,
            "subcommand" => Self::Subcommand,
            "command" => Self::Command,
            "environment" => Self::Environment,
            "tool" => Self::Tool,
            "package" => Self::Package,
            "script" => Self::Script,
            _ => return Err(UNKNOWN_ROLE),
        })
    }

    /// Whether a user's own program may have this role.
    pub(super) fn is_public(&self) -> bool {
        use Role::{Directory, List, OneOf, Read, Text, Tree, Write};
        matches!(self, Text | OneOf(_) | List | Read | Write | Tree | Directory)
    }

    pub(super) fn accepts(&self, text: &str) -> bool {
        match self {
            Self::OneOf(choices) => choices.iter().any(|choice| choice == text),
            Self::Backup => matches!(text, ".bak" | ".orig"),
            Self::Task => tasks::is_build_task(text),
            Self::GradleTask => tasks::is_gradle_task(text),
            Self::MavenGoal => tasks::is_maven_goal(text),
            Self::Name => forge::is_name(text),
            Self::Repository => forge::is_repository(text),
            Self::Item => forge::is_item(text),
            Self::Endpoint => forge::is_endpoint(text),
            Self::Header => forge::is_header(text),
            Self::Sed | Self::SedOrFile => scripts::sed_only_prints(text),
            Self::Number => text.bytes().all(|byte| b"0123456789.".contains(&byte)),
            Self::Count => !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()),
            Self::DateFormat => text.starts_with('+'),
            Self::GitKey => text.split('|').all(is_plain_git_key),
            Self::Awk => scripts::awk_only_prints(text),
            Self::Jq => scripts::jq_only_prints(text),
            Self::Format => scripts::format_only_prints(text),
            // Pathspec magic can start from the top of the repository, or ignore case.
            Self::Revision => !text.starts_with(":(") || text.starts_with(":(exclude)"),
            Self::Read | Self::Write => is_only_a_path(text),
            Self::Local => is_only_a_path(text) && !text.contains([':', '@']),
            _ => true,
        }
    }

    pub(super) fn is_path(&self) -> bool {
        use Role::{
            Destination, Directory, List, Local, Read, Remove, Revision, Rewrite, Tree, Write,
        };
        matches!(
            self,
            Remove
                | Rewrite
                | List
                | Local
                | Read
                | Write
                | Tree
                | Directory
                | Revision
                | Destination
        )
    }

    pub(crate) fn is_task(&self) -> bool {
        matches!(self, Self::Task | Self::GradleTask | Self::MavenGoal)
    }

    pub(super) fn takes_globs(&self) -> bool {
        use Role::{Anything, List, Local, Read, Remove, Revision, Rewrite, Tree, Write};
        matches!(self, Anything | Remove | Rewrite | List | Local | Read | Write | Tree | Revision)
    }

    pub(super) fn takes_the_rest(&self) -> bool {
        use Role::{Command, Environment, Package, Script, Subcommand, Tool};
        matches!(self, Subcommand | Command | Environment | Tool | Package | Script)
    }

    /// Whether no version of a program with such an operand reads a flag after it.
    pub(super) fn is_followed_by_text(&self) -> bool {
        self.takes_the_rest() || matches!(self, Self::Anything | Self::Format)
    }
}

/// Many tools read more arguments from `@file`, and some download a URL. `+n` is a flag to a shell
/// and `+1.80` a toolchain to rustup, but `+page.svelte` is neither.
fn is_only_a_path(text: &str) -> bool {
    let has_extension =
        || text.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    !text.contains("://")
        && !["@", "npm:", "jsr:"].iter().any(|prefix| text.starts_with(prefix))
        && (!text.starts_with('+') || has_extension())
}

fn is_plain_git_key(key: &str) -> bool {
    let rest = |section| key.trim_start_matches(['^', '(']).strip_prefix(section);
    !key.contains(")?")
        && !key.contains(")*")
        && !key.contains('{')
        && GIT_SECTIONS.split(' ').filter_map(rest).any(|rest| !rest.starts_with(['*', '?']))
}
