use std::fmt;

use serde::{Deserialize, Serialize};

/// Something more to approve, beside a [`Level`](crate::Level). None is on by default.
///
/// `Commit` and `Fetch` hold only in the workspace's own repository, and only in a line that is fully
/// understood and runs nothing else of the project's. Such a line runs outside any sandbox.
///
/// ```
/// use harness_classifiers::{Extra, Settings, ShellClassifier};
///
/// let shell = ShellClassifier::new(&Settings::default().extra(Extra::Fetch));
/// assert!(shell.judge("gh run view 88 --log-failed | tail -40", "/ws", "/ws").is_allowed());
/// assert!(!shell.judge("gh pr merge 12", "/ws", "/ws").is_allowed());
/// ```
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extra {
    /// From level `edit`: reading, writing and removing the user's own plain files under the temporary
    /// folder, and `mktemp`. Never through a link, and never to run what is there.
    Scratch,
    /// `git fetch` from a configured remote, and `gh`'s views, lists, diffs, checks and GET requests.
    Fetch,
    /// At level `build`, since hooks run: `git add`, `git commit`, new branches and `git stash push`.
    /// Never to amend, skip hooks, discard work or take in a protected file.
    Commit,
}

impl Extra {
    /// Every extra.
    pub const ALL: &[Self] = &[Self::Scratch, Self::Commit, Self::Fetch];
}

/// The name that configuration files use.
impl fmt::Display for Extra {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Scratch => "scratch",
            Self::Fetch => "fetch",
            Self::Commit => "commit",
        })
    }
}
