//! What a deterministic classifier concludes.

use std::cmp::Reverse;
use std::fmt;

use harness_gate::{
    PermissionAssessment, ReviewAuthorization, ReviewBasis, ReviewCategory, ReviewRecommendation,
    ReviewRisk, ValidationError,
};

use crate::finding::{Concern, Finding};
use crate::level::Level;

/// Whether a call stays within a level, and why. It approves nothing by itself.
///
/// `Debug` does not show the rationale, which quotes the call.
#[derive(Clone, Eq, PartialEq)]
pub struct Judgement {
    needed: Level,
    /// Gravest first.
    findings: Vec<Finding>,
    is_confined: bool,
    leave: Option<Leave>,
}

/// What a call relies on besides its level. From `Rules` on, it is also leave to run outside a sandbox.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Leave {
    Scratch,
    Rules,
    Fetch,
    Commit,
}

const MAX_SENTENCES: usize = 4;

impl Judgement {
    pub(crate) fn new(needed: Level, mut findings: Vec<Finding>) -> Self {
        findings.sort_by_key(|finding| Reverse(finding.concern.risk()));
        Self { needed, findings, is_confined: false, leave: None }
    }

    pub(crate) fn relying_on(self, is_confined: bool, leave: Option<Leave>) -> Self {
        Self { is_confined, leave, ..self }
    }

    /// Whether the classifier recommends that the call go ahead.
    pub fn is_allowed(&self) -> bool {
        self.findings.is_empty()
    }

    /// The lowest level that allows the call, or `None` if it needs a person at every level.
    pub fn needed_level(&self) -> Option<Level> {
        self.all(|concern| matches!(concern, Concern::Needs(_))).then_some(self.needed)
    }

    /// Whether it would be a plain read, were the files that it reaches not protected.
    pub fn only_reads_protected_files(&self) -> bool {
        let is_protected =
            |concern| matches!(concern, Concern::ReadsProtected | Concern::SearchesProtected);
        self.needed == Level::Read && !self.is_allowed() && self.all(is_protected)
    }

    /// Low for an allowed read, medium for an allowed edit or build, else that of the worst part.
    pub fn risk(&self) -> ReviewRisk {
        self.concerns().map(Concern::risk).max().unwrap_or(ReviewRisk::Low)
    }

    /// The dangers seen, each once.
    pub fn categories(&self) -> impl Iterator<Item = ReviewCategory> {
        let seen = |category: &_| self.concerns().any(|c| c.category() == Some(*category));
        ReviewCategory::ALL.iter().copied().filter(seen)
    }

    /// Why, naming the parts responsible. Show it through [`Escaped`](harness_gate::Escaped).
    pub fn rationale(&self) -> String {
        if self.is_allowed() {
            return match (self.leave, self.needed) {
                _ if self.is_confined => "It runs confined to the workspace, with no network.",
                (Some(Leave::Commit), _) => "It records work in git, as the extra `commit` allows.",
                (Some(Leave::Fetch), _) => "It reads from a remote, as the extra `fetch` allows.",
                (Some(Leave::Rules), _) => {
                    "Rules allow part of it, and the rest is within the level."
                }
                (_, Level::Build) => "It builds, tests or checks the project.",
                (Some(Leave::Scratch), _) => "It uses only the workspace and your temporary files.",
                (None, Level::Read) => "It only reads inside the workspace.",
                (None, Level::Edit) => "It only reads and edits files inside the workspace.",
            }
            .to_owned();
        }
        let mut sentences = Vec::new();
        for sentence in self.findings.iter().map(Finding::sentence) {
            if sentences.len() < MAX_SENTENCES && !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
        }
        sentences.join(" ")
    }

    /// The judgement of the rest, if unknown programs are all that is wrong with a command.
    pub(crate) fn without_unknown_programs(&self) -> Option<Self> {
        // Beside a rule, a program could run outside a sandbox on the model's word.
        (!self.is_allowed()
            && self.leave < Some(Leave::Rules)
            && self.all(|concern| concern == Concern::UnknownProgram))
        .then(|| Self::new(self.needed, Vec::new()))
    }

    /// The user's words are never read, so the authorization is unknown.
    pub(crate) fn assess(
        &self,
        basis: &ReviewBasis,
    ) -> Result<PermissionAssessment, ValidationError> {
        use ReviewRecommendation::{Allow, NeedsHuman};
        PermissionAssessment::new(
            basis,
            if self.is_allowed() { Allow } else { NeedsHuman },
            self.risk(),
            ReviewAuthorization::Unknown,
            self.categories(),
            self.rationale(),
        )
    }

    fn all(&self, test: impl Fn(Concern) -> bool) -> bool {
        self.findings.iter().all(|finding| test(finding.concern))
    }

    /// The objections, and what an edit or build risks even when its level allows it.
    fn concerns(&self) -> impl Iterator<Item = Concern> {
        let inherent = (self.needed > Level::Read).then_some(Concern::Needs(self.needed));
        self.findings.iter().map(|finding| finding.concern).chain(inherent)
    }
}

impl fmt::Debug for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.concerns()).finish()
    }
}
