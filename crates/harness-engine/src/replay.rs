//! What would have become of each call in a transcript.

use std::collections::HashSet;
use std::fmt;
use std::io::Read;
use std::path::Path;

use harness_classifiers::Level;
use serde::Serialize;

use crate::action::Effect;
use crate::call::Call;
use crate::dry_run::DryRun;
use crate::error::{Context, Result};
use crate::host::usual::AnyAgent;
use crate::savings::Savings;
use crate::transcript::{Step, Transcript};
use crate::{folder, json, text};

const MAX_MIB: u64 = 128;

/// A transcript whose calls are decided one by one. Nothing is run or stored.
pub struct Replay {
    root: String,
    steps: std::vec::IntoIter<Step>,
    refused: HashSet<String>,
    unreadable: Vec<String>,
    is_codexs: bool,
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
    /// Reads OpenAI chat messages, or a log of Claude Code's or Codex's, of up to 128 MiB.
    ///
    /// The workspace is the given folder, else the first that the transcript names, else this one.
    ///
    /// # Errors
    /// If it cannot be read, or holds no messages.
    pub fn read(transcript: impl Read, workspace: Option<&Path>) -> Result<Self> {
        let text = text::read_log(transcript, MAX_MIB).context("cannot read it")?;
        let Transcript { root, steps, refused, unreadable, is_codexs, .. } =
            Transcript::parse(&text)?;
        let workspace = workspace.or(root.as_deref().map(Path::new)).unwrap_or(Path::new("."));
        Ok(Self {
            root: folder::root(workspace)?,
            steps: steps.into_iter(),
            refused,
            unreadable,
            is_codexs,
        })
    }

    /// The workspace's root.
    pub fn workspace(&self) -> &str {
        &self.root
    }

    /// Why each line or call so far was skipped, unescaped. None of them counts as a call.
    pub fn unreadable(&self) -> &[String] {
        &self.unreadable
    }

    /// Each call that can be read, with whether a person refused it.
    pub(crate) fn into_calls(mut self) -> impl Iterator<Item = (Call, bool)> {
        std::mem::take(&mut self.steps).filter_map(move |step| self.call(step))
    }

    /// Decides the next call, and adds it to `savings`. If `dry_run` has a model, that is sent the user's
    /// messages.
    ///
    /// # Errors
    /// As [`DryRun::decide`].
    pub async fn next(
        &mut self,
        dry_run: &mut DryRun,
        savings: Option<&mut Savings>,
    ) -> Result<Option<ReplayedCall>> {
        let (call, was_refused) = loop {
            match self.steps.next() {
                None => return Ok(None),
                Some(Step::User(message)) => dry_run.user_message(&message).await?,
                Some(step) => match self.call(step) {
                    Some(call) => break call,
                    None => continue,
                },
            }
        };
        if let Some(savings) = savings {
            savings.add(&self.root, &call, was_refused).await?;
        }
        let verdict = dry_run.decide(&self.root, &call).await?;
        Ok(Some(ReplayedCall {
            decision: verdict.word(),
            call: dry_run.mask(&call.describe()),
            tool: call.tool,
            reason: dry_run.mask(&verdict.reason()),
            left_to: verdict.left_to(),
            confined: verdict.is_confined(),
        }))
    }

    fn call(&mut self, step: Step) -> Option<(Call, bool)> {
        let Step::Call { id, tool, arguments, folder } = step else { return None };
        let call =
            json::parse_arguments(&arguments).and_then(|it| Call::new_with(&AnyAgent, &tool, it));
        let mut call =
            call.map_err(|why| self.unreadable.push(format!("a call of {tool}: {why}"))).ok()?;
        // Codex's hook approves no more, and confines nothing.
        if self.is_codexs && matches!(call.action.effect, Effect::Run(_)) {
            call.action = call.action.within(Level::Edit, "Leave the agent's sandbox");
        }
        Some((Call { folder, ..call }, self.refused.contains(&id)))
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("root", &self.root).finish_non_exhaustive()
    }
}
