//! Decides calls as they would be decided, with the saved rules, and stores nothing.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use harness_gate::EntryKind;
use harness_rig::store::MemoryStore;
use harness_rig::{Scope, Turn};

use crate::call::Call;
use crate::error::Result;
use crate::policy::{Audience, Policy};
use crate::rules::saved;
use crate::verdict::Verdict;
use crate::workspace::Workspace;
use crate::{folder, placement, request};

const MAX_WORKSPACES: usize = 8;
/// A session remembers each call, so one is kept only for this many.
const MAX_CALLS: usize = 128;

/// Decides calls as a session would, and runs and stores nothing. Its memory does not grow with them.
/// Each call finds its budgets untouched.
///
/// A configured model is asked, unless [`Config::without_model`](crate::Config::without_model) says not to.
///
/// ```no_run
/// use harness_engine::{Call, Engine};
///
/// # #[tokio::main] async fn main() -> Result<(), harness_engine::Error> {
/// let mut dry_run = Engine::load(None)?.dry_run().await?;
/// let verdict = dry_run.decide("/srv/app", &Call::shell("ls && cat .env")).await?;
/// assert_eq!(verdict.word(), "ask");
/// # Ok(()) }
/// ```
pub struct DryRun {
    policy: Arc<Policy>,
    /// The real store's scopes, by the root that each is a spelling of.
    scopes: HashMap<String, Vec<Scope>>,
    stages: HashMap<String, Stage>,
    user_message: Arc<str>,
}

/// A session in memory, for one workspace.
pub(crate) struct Stage {
    workspace: Arc<Workspace>,
    turn: Turn,
    calls: usize,
}

impl DryRun {
    pub(crate) async fn new(policy: Arc<Policy>) -> Result<Self> {
        let mut scopes = HashMap::<_, Vec<_>>::new();
        for scope in policy.config.ledger().await?.scopes().await? {
            scopes.entry(folder::of_scope(scope.name())).or_default().push(scope);
        }
        Ok(Self { policy, scopes, stages: HashMap::new(), user_message: "".into() })
    }

    /// Decides a call in the workspace in this folder, which need not exist.
    ///
    /// # Errors
    /// If the folder has no usable name, or the store cannot be read.
    pub async fn decide(&mut self, workspace: impl AsRef<Path>, call: &Call) -> Result<Verdict> {
        let root = folder::root(workspace.as_ref())?;
        if self.stages.len() >= MAX_WORKSPACES && !self.stages.contains_key(&root) {
            self.stages.clear();
        }
        let stage = match self.stages.entry(root) {
            Entry::Occupied(stage) => stage.into_mut(),
            Entry::Vacant(place) => {
                let saved = saved::read(self.scopes.get(place.key()).map_or(&[], |it| it)).await?;
                let workspace = Workspace::new(
                    self.policy.in_workspace(place.key())?,
                    place.key().clone(),
                    saved,
                )?;
                place.insert(Stage::new(Arc::new(workspace), &self.user_message).await?)
            }
        };
        if stage.calls >= MAX_CALLS {
            *stage = Stage::new(stage.workspace.clone(), &self.user_message).await?;
        }
        if self.user_message.is_empty() {
            // Unrelated calls, so that none may sway a model about the next.
            stage.turn.session().set_history(&[(EntryKind::UserMessage, "")]);
        }
        if !placement::applies(call, &stage.workspace) {
            return stage.decide(call).await;
        }
        let (no_more_saved, no_agent) = Default::default();
        let call = placement::place(call, &stage.workspace, &no_more_saved, &no_agent)?;
        match stage.decide(&call).await? {
            verdict if verdict.is_left_confined() => stage.decide(&placement::outside(&call)).await,
            verdict => Ok(verdict),
        }
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.policy.settings.mask_secrets(text).into_owned()
    }

    /// Says what the user has just asked for, which only a model reads.
    pub(crate) async fn user_message(&mut self, text: &str) -> Result<()> {
        self.user_message = text.into();
        for stage in self.stages.values_mut() {
            stage.turn = stage.turn.session().turn(text).await?;
        }
        Ok(())
    }
}

impl Stage {
    pub(crate) async fn new(workspace: Arc<Workspace>, user_message: &Arc<str>) -> Result<Self> {
        let rig = workspace.rig(Arc::new(MemoryStore::new()), Audience::Nobody)?;
        let session = rig.session(&workspace.root).headless().open().await?;
        Ok(Self { turn: session.turn(user_message.clone()).await?, workspace, calls: 0 })
    }

    pub(crate) async fn decide(&mut self, call: &Call) -> Result<Verdict> {
        self.calls += 1;
        let (request, file) =
            (request::of(call, &self.workspace), &self.workspace.policy.config.file);
        let has_terms = !(file.rules.calls.is_empty() && file.budgets.is_empty());
        let terms = has_terms.then(|| self.workspace.terms(request.clone(), call));
        let terms = terms.flatten().map(|(_, terms)| terms).unwrap_or_default();
        // The next call finds every budget whole again.
        if !terms.charges().is_empty() {
            self.calls = MAX_CALLS;
        }
        let started = self.turn.start(call.for_rig(request)).await;
        Ok(Verdict::of(started, &self.workspace)?.with_shadows(terms.shadows()))
    }
}

impl fmt::Debug for DryRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DryRun").finish_non_exhaustive()
    }
}
