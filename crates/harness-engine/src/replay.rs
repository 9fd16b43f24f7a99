//! What would have become of each call in a transcript.

use std::collections::HashSet;
use std::fmt;
use std::io::Read;
use std::path::Path;

use harness_gate::Escaped;
use serde::Serialize;

use crate::call::Call;
use crate::dry_run::DryRun;
use crate::error::{Context, Result};
use crate::host::usual::AnyAgent;
use crate::transcript::{Step, Transcript};
use crate::{folder, text};

const MAX_MIB: u64 = 128;

/// A transcript whose calls are decided one by one. Nothing is run or stored.
pub struct Replay {
    root: String,
    steps: std::vec::IntoIter<Step>,
    refused: HashSet<String>,
}

/// One call of a [`Replay`], with its secrets masked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReplayedCall {
    /// `allow`, `ask` or `deny`.
    pub decision: &'static str,
    /// The tool's name, unescaped.
    pub tool: String,
    /// What it does, unescaped.
    pub call: String,
    /// Why, escaped.
    pub reason: String,
    /// As [`Verdict::left_to`](crate::Verdict::left_to).
    pub left_to: Option<&'static str>,
    /// As [`Verdict::is_confined`](crate::Verdict::is_confined).
    pub confined: bool,
}

impl Replay {
    /// Reads OpenAI chat messages or Claude Code's JSONL, of up to 128 MiB.
    ///
    /// The workspace is the given folder, else the first that the transcript names, else this one.
    ///
    /// # Errors
    /// If it cannot be read, or holds no messages.
    pub fn read(transcript: impl Read, workspace: Option<&Path>) -> Result<Self> {
        let text = text::read_all(transcript, MAX_MIB).context("cannot read it")?;
        let Transcript { root, steps, refused, .. } = Transcript::parse(&text)?;
        let workspace = workspace.or(root.as_deref().map(Path::new)).unwrap_or(Path::new("."));
        Ok(Self { root: folder::root(workspace)?, steps: steps.into_iter(), refused })
    }

    /// The workspace's root.
    pub fn workspace(&self) -> &str {
        &self.root
    }

    /// Each call that can be read, with whether a person refused it.
    pub(crate) fn into_calls(self) -> impl Iterator<Item = (Call, bool)> {
        self.steps.filter_map(move |step| {
            let Step::Call { id, tool, arguments, folder } = step else { return None };
            Some((
                Call { folder, ..Call::new(&AnyAgent, &tool, arguments).ok()? },
                self.refused.contains(&id),
            ))
        })
    }

    /// Decides the next call. If `dry_run` has a model, that is sent the user's messages.
    ///
    /// # Errors
    /// As [`DryRun::decide`].
    pub async fn next(&mut self, dry_run: &mut DryRun) -> Result<Option<ReplayedCall>> {
        let unreadable = |tool, reason| {
            let call = "(unreadable)".to_owned();
            ReplayedCall { decision: "deny", tool, call, reason, left_to: None, confined: false }
        };
        let mut replayed = loop {
            match self.steps.next() {
                None => return Ok(None),
                Some(Step::User(message)) => dry_run.user_message(&message).await?,
                Some(Step::Unreadable(why)) => {
                    break unreadable("?".to_owned(), Escaped::line(&why).to_string());
                }
                Some(Step::Call { tool, arguments, folder, .. }) => {
                    let call = match Call::new(&AnyAgent, &tool, arguments) {
                        Ok(call) => Call { folder, ..call },
                        Err(error) => break unreadable(tool, error.to_string()),
                    };
                    let verdict = dry_run.decide(&self.root, &call).await?;
                    let (decision, reason, left_to) =
                        (verdict.word(), verdict.reason(), verdict.left_to());
                    let (call, confined) = (call.describe(), verdict.is_confined());
                    break ReplayedCall { decision, tool, call, reason, left_to, confined };
                }
            }
        };
        for text in [&mut replayed.call, &mut replayed.reason] {
            *text = dry_run.mask(text);
        }
        Ok(Some(replayed))
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("root", &self.root).finish_non_exhaustive()
    }
}
