//! What a tool call would do, whichever agent makes it.

use harness_classifiers::Level;

/// What a tool call would do. A [`Host`](crate::Host) makes one from an [`Effect`].
#[derive(Clone, Debug, Eq, PartialEq)]
#[must_use]
pub struct Action {
    pub(crate) effect: Effect,
    /// Where the call says that it runs, if not in the agent's own folder.
    pub(crate) folder: Option<String>,
    /// Something more that it does, which no rule or classifier can approve.
    pub(crate) reservation: Option<&'static str>,
    /// The highest level at which it can be approved, and what it does if it needs more.
    pub(crate) ceiling: Option<(Level, &'static str)>,
}

/// The main thing that a tool call does. A relative path starts from the call's folder.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Effect {
    /// It runs this bash command.
    Run(String),
    /// It runs this script in a language that we cannot read, such as PowerShell.
    RunUnreadable(String),
    /// It reads this file.
    Read(String),
    /// It gives the names of files, and nothing of their contents.
    List {
        /// The folder.
        path: String,
        /// What selects among its files.
        glob: Option<String>,
    },
    /// It looks into the contents of files, as ripgrep does.
    Search {
        /// The file or folder.
        path: String,
        /// What selects among its files.
        glob: Option<String>,
        /// One of ripgrep's file types, which selects too.
        file_type: Option<String>,
    },
    /// It creates or changes these files.
    Write(Vec<String>),
    /// Only the tool knows. Rules for its name decide it, with those for any paths in its arguments.
    Unknown,
}

impl Action {
    /// It runs in this folder, which may be relative to the agent's own.
    pub fn in_folder(self, folder: impl Into<String>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// It also does this, such as "Leave the agent's sandbox", which only a person can approve.
    pub fn needing_a_person(self, what: &'static str) -> Self {
        Self { reservation: Some(what), ..self }
    }

    /// Only a person can approve it if it is not known to stay within `level`, whatever rules allow.
    pub(crate) fn within(self, level: Level, otherwise: &'static str) -> Self {
        let ceiling = self.ceiling.into_iter().chain([(level, otherwise)]).min();
        Self { ceiling, ..self }
    }
}

impl From<Effect> for Action {
    fn from(mut effect: Effect) -> Self {
        let paths = match &mut effect {
            Effect::Read(path) | Effect::List { path, .. } | Effect::Search { path, .. } => {
                std::slice::from_mut(path)
            }
            Effect::Write(paths) => paths,
            Effect::Run(_) | Effect::RunUnreadable(_) | Effect::Unknown => &mut [],
        };
        let mut reservation = None;
        // A tool may or may not trim a path, and ` /etc/passwd` is relative until it does.
        for path in paths {
            let trimmed = path.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            if trimmed.len() != path.len() {
                *path = trimmed.to_owned();
                reservation = Some("Use a path with white space around it");
            }
        }
        Self { effect, folder: None, reservation, ceiling: None }
    }
}

impl Effect {
    /// Its kind, and the texts that tell it from others of that kind.
    ///
    /// They go into stored keys, so none may change.
    pub(crate) fn fields(&self) -> Vec<&str> {
        fn text(optional: &Option<String>) -> &str {
            optional.as_deref().unwrap_or("")
        }
        match self {
            Self::Run(command) => vec!["run", command],
            Self::RunUnreadable(script) => vec!["run_unreadable", script],
            Self::Read(path) => vec!["read", path],
            Self::List { path, glob } => vec!["list", path, text(glob)],
            Self::Search { path, glob, file_type } => {
                vec!["search", path, text(glob), text(file_type)]
            }
            Self::Write(paths) => {
                ["write"].into_iter().chain(paths.iter().map(|it| &**it)).collect()
            }
            Self::Unknown => vec!["unknown"],
        }
    }
}
