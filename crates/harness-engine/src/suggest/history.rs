//! Past calls, with how often each was made and whether a person refused it.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use harness_gate::Arguments;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::record::{Records, Selection};
use crate::replay::Replay;

/// The calls to learn from, for [`Engine::suggest`](crate::Engine::suggest).
///
/// ```no_run
/// use harness_engine::{Engine, History, Records, Selection};
///
/// # #[tokio::main] async fn main() -> Result<(), harness_engine::Error> {
/// let (engine, mut history) = (Engine::load(None)?, History::default());
/// history.add_record(&Records::open(engine.config()).await?, &Selection::default()).await?;
/// println!("{}", engine.suggest(&history).await?);
/// # Ok(()) }
/// ```
#[derive(Default)]
pub struct History(BTreeMap<Key, Past>);

/// A workspace, a folder and a fingerprint. In this order, each workspace is set up once.
type Key = (String, Option<String>, String);

pub(super) struct Past {
    pub(super) root: String,
    pub(super) call: Call,
    pub(super) times: usize,
    pub(super) was_refused: bool,
}

impl History {
    /// Adds the calls in a store.
    ///
    /// A hook is not told when a person says no to the agent's own prompt. So in a session that reports
    /// its runs, a call that was left to the agent and never ran counts as refused.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn add_record(&mut self, records: &Records, selection: &Selection) -> Result<()> {
        let (mut reporting, mut never_ran) = (HashSet::new(), Vec::new());
        let add = records.each_call(selection, |audited| {
            if audited.outcome.is_some_and(|outcome| outcome != "unknown") {
                reporting.insert(audited.session.clone());
            }
            if let Some((effect, folder)) = audited.effect {
                let call = Call::of(&audited.tool, Ok(Arguments::default()), effect.into())
                    .in_folder(folder);
                let is_refused =
                    audited.decision == Some("deny") && audited.decider.as_deref() == Some("user");
                let key = self.add(&audited.workspace, call, is_refused);
                let is_left = audited.decision == Some("ask") && audited.outcome.is_none();
                never_ran.extend(is_left.then_some((audited.session, key)));
            }
            Ok::<_, Error>(())
        });
        add.await?;
        for (_, key) in never_ran.into_iter().filter(|(session, _)| reporting.contains(session)) {
            self.0.entry(key).and_modify(|past| past.was_refused = true);
        }
        Ok(())
    }

    /// Adds the calls of a transcript that have not been replayed yet.
    pub fn add_transcript(&mut self, transcript: Replay) {
        let root = transcript.workspace().to_owned();
        for (call, was_refused) in transcript.into_calls() {
            self.add(&root, call, was_refused);
        }
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Past> {
        self.0.values()
    }

    fn add(&mut self, root: &str, call: Call, was_refused: bool) -> Key {
        let key = (root.to_owned(), call.folder.clone(), call.fingerprint());
        let new = || Past { root: root.to_owned(), call, times: 0, was_refused };
        let past = self.0.entry(key.clone()).or_insert_with(new);
        past.times += 1;
        past.was_refused |= was_refused;
        key
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("calls", &self.0.len()).finish()
    }
}
