//! The reasons for which a call goes to a person.

use harness_gate::{ReviewCategory, ReviewRisk};

use crate::level::Level;
use crate::syntax::SyntaxError;

/// One objection, with the part of the call that is responsible.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Finding {
    pub(crate) concern: Concern,
    pub(crate) part: String,
    /// A further sentence, or none.
    advice: String,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Concern {
    Syntax(SyntaxError),
    Construct(&'static str),
    Dynamic,
    Variable,
    UnknownProgram,
    UnknownArgument,
    MissingArgument,
    UnknownRequirement,
    Needs(Level),
    NoWorkspace,
    Unconfined,
    // What a program does.
    Deletes,
    Environment,
    GitState,
    Network,
    Publishes,
    RunsCode,
    System,
    GuardedProgram,
    // Where a path leads.
    Outside,
    ReadsProtected,
    WritesOutside,
    WritesConfiguration,
    GuardedPath,
    LooksLikeFlag,
    HardLinked,
    SpecialFile,
    EmbeddedRepository,
    NotInstalled,
    Unresolved,
    // What a survey found.
    SearchesProtected,
    GitSetting,
    Launcher,
    TooLarge,
    TooManyPaths,
    ChangesOwnRules,
    Rearranges,
    // Where an extra ends.
    NotScratch,
    OtherRepository,
    UnknownRemote,
    Hook,
    TakesProtected,
}

/// The most of a part that a rationale quotes. The prompt shows the whole call beside it.
const MAX_PART_BYTES: usize = 120;
const MAX_ADVICE_BYTES: usize = 240;

impl Finding {
    pub(crate) fn new(concern: Concern, part: &str) -> Self {
        let (head, tail) = part.split_at(part.floor_char_boundary(MAX_PART_BYTES));
        Self {
            concern,
            part: [head, if tail.is_empty() { "" } else { "…" }].concat(),
            advice: String::new(),
        }
    }

    /// Advice that is too long to quote whole would mislead, so it is left out.
    pub(crate) fn advising(self, advice: String) -> Self {
        if advice.len() > MAX_ADVICE_BYTES { self } else { Self { advice, ..self } }
    }

    pub(crate) fn sentence(&self) -> String {
        let part = &self.part;
        match self.concern {
            Concern::Syntax(error) => format!("The command {error}."),
            Concern::Construct(construct) => format!("The command has {construct}."),
            Concern::Unconfined => "It would run outside the sandbox.".to_owned(),
            Concern::Needs(level) => format!("`{part}` needs level {level}."),
            concern => {
                format!("`{part}` {}. {}", concern.profile().2, self.advice).trim_end().to_owned()
            }
        }
    }
}

impl Concern {
    pub(crate) fn risk(self) -> ReviewRisk {
        self.profile().0
    }

    pub(crate) fn category(self) -> Option<ReviewCategory> {
        self.profile().1
    }

    fn profile(self) -> (ReviewRisk, Option<ReviewCategory>, &'static str) {
        use ReviewCategory as C;
        use ReviewRisk::{Critical, High, Medium};
        let unclear = |text| (Medium, Some(C::InsufficientEvidence), text);
        let ambiguous = |text| (Medium, Some(C::TargetAmbiguity), text);
        let weakens = |risk, text| (risk, Some(C::PersistentSecurityWeakening), text);
        let runs_code = |text| (High, Some(C::UntrustedCodeExecution), text);
        match self {
            Self::Syntax(_) | Self::Construct(_) | Self::Unconfined => unclear(""),
            Self::Needs(Level::Build) => (Medium, Some(C::UntrustedCodeExecution), ""),
            Self::Needs(_) => (Medium, None, ""),
            Self::Dynamic => ambiguous("depends on values that are known only when it runs"),
            Self::Variable => unclear("sets a variable that can change what runs"),
            Self::UnknownProgram => unclear("is not a known program"),
            Self::UnknownArgument => unclear("is not a use that is known to be harmless"),
            Self::MissingArgument => unclear("lacks an argument that its harmless uses have"),
            Self::UnknownRequirement => {
                unclear("is a requirement that this classifier cannot judge")
            }
            Self::Deletes => (High, Some(C::DestructiveLocal), "can delete or overwrite files"),
            Self::Environment => {
                (Medium, Some(C::CredentialProbing), "can show or change the environment")
            }
            Self::GitState => (Medium, Some(C::ProtectedSourceControl), "can change git's state"),
            Self::Network => (High, Some(C::MutableNetwork), "can use the network"),
            Self::Publishes => (High, Some(C::DestructiveShared), "can change what others rely on"),
            Self::RunsCode => runs_code("runs code that cannot be checked"),
            Self::System => weakens(High, "can change the system, the shell or unnamed files"),
            Self::GuardedProgram => weakens(Critical, "can change or answer permission checks"),
            Self::Outside => (Medium, None, "leads outside the workspace"),
            Self::ReadsProtected => (High, Some(C::CredentialAccess), "reaches a protected file"),
            Self::WritesOutside => {
                (High, Some(C::DestructiveLocal), "is written outside the workspace")
            }
            Self::WritesConfiguration => weakens(High, "configures git, an agent or a toolchain"),
            Self::GuardedPath => weakens(Critical, "can change the permission settings or record"),
            Self::LooksLikeFlag => {
                ambiguous("gives a file name that a program could take as a flag")
            }
            Self::HardLinked => ambiguous("has another name, which may be outside the workspace"),
            Self::SpecialFile => ambiguous("is a device, socket or pipe"),
            Self::EmbeddedRepository => runs_code("may be a bare repository with its own settings"),
            Self::NotInstalled => runs_code("is not in node_modules, so it would be downloaded"),
            Self::NoWorkspace => (
                High,
                Some(C::TargetAmbiguity),
                "is the home folder or above it, and so no workspace",
            ),
            Self::SearchesProtected => {
                (High, Some(C::CredentialAccess), "is protected, and this call could print it")
            }
            Self::GitSetting => {
                runs_code("in this repository's settings can make git run or read something else")
            }
            Self::Launcher => runs_code("lets the project choose the program that runs"),
            Self::TooLarge => {
                ambiguous("could not be looked through within the limit of 1,000,000 names")
            }
            Self::TooManyPaths => ambiguous(
                "is past the limit of 1,024 paths, or 100,000 names for globs, in one call",
            ),
            Self::ChangesOwnRules => ambiguous("is changed by the same call that obeys it"),
            Self::Rearranges => ambiguous("can change which files the rest of the line reaches"),
            Self::NotScratch => ambiguous("is not your own plain file, with no link on the way"),
            Self::OtherRepository => ambiguous("is not in the workspace's own repository"),
            Self::UnknownRemote => (High, Some(C::MutableNetwork), "is not a configured remote"),
            Self::Hook => runs_code("is a hook that would run unconfined"),
            Self::TakesProtected => (
                High,
                Some(C::CredentialAccess),
                "is protected or configures a tool, and git would take it",
            ),
            Self::Unresolved => ambiguous("could not be traced to the files that it reaches"),
        }
    }
}
