//! What is in the store, for a person to read and answer.

pub(crate) mod calls;
pub(crate) mod prune;
pub(crate) mod waiting;

use std::path::PathBuf;
use std::time::SystemTime;
use std::{fmt, sync::Arc};

use harness_classifiers::Settings;
use harness_gate::Digest;
use harness_rig::store::Store;
use harness_rig::{AuditQuery, Event, Gate, GateId, Ledger, ListedRule, Record, Scope};
use serde_json::Value;

use self::calls::{AuditedCall, Calls};
use self::waiting::GateDetails;
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::policy::settings::settings;
use crate::{folder, mask, presence, session_name};

const PAGE: usize = 1000;

/// The gates, saved rules and record in a configuration's store. It needs no model and no session.
///
/// What it gives of the record has its secrets masked, even if they were stored.
#[derive(Clone)]
pub struct Records {
    store: Arc<dyn Store>,
    ledger: Ledger,
    settings: Settings,
}

/// Selects a part of the record. The default is all of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only from this time on.
    pub since: Option<SystemTime>,
    /// Only in the workspace in this folder, however that was spelt.
    pub workspace: Option<PathBuf>,
    /// Only in the scope with exactly this name, whatever `workspace` is.
    pub scope: Option<String>,
    /// Only in the sessions whose names start like this.
    pub session: String,
}

impl Records {
    /// Opens the store. One that does not exist yet reads as empty, and is not created.
    ///
    /// # Errors
    /// If the store cannot be opened, or the protected files are not valid.
    pub async fn open(config: &Config) -> Result<Self> {
        Self::of(config.store_to_read().await?, config)
    }

    /// The same for a process that stays to watch the store, and so has to create it.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub async fn open_or_create(config: &Config) -> Result<Self> {
        Self::of(config.open_store().await?, config)
    }

    pub(crate) fn of(store: Arc<dyn Store>, config: &Config) -> Result<Self> {
        let settings = settings(config)?;
        let ledger = Ledger::new(store.clone()).with_mask(mask::masker(&settings));
        Ok(Self { store, ledger, settings })
    }

    /// The store itself, for rows of your own.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// The ledger itself. What you read there is not masked.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The text with its secrets masked.
    pub fn mask(&self, text: &str) -> String {
        self.settings.mask_secrets(text).into_owned()
    }

    /// Ends the gates that are overdue, and those of this user's processes that have died. Gives the latter.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn tidy(&self) -> Result<Vec<GateId>> {
        let ended = presence::tidy(&self.ledger).await?;
        waiting::sweep(&*self.store, &self.ledger).await.map(|()| ended)
    }

    /// The gates of every scope that can be answered now, oldest first.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn open_gates(&self) -> Result<Vec<(Scope, Gate)>> {
        let mut gates = Vec::new();
        for scope in self.ledger.scopes().await? {
            gates.extend(scope.open_gates().await?.into_iter().map(|gate| (scope.clone(), gate)));
        }
        gates.sort_by_key(|(_, gate)| gate.opened_at());
        Ok(gates)
    }

    /// What a person should read at an open gate beside the gate itself, as far as this process can know.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn details(&self, scope: &Scope, gate: &Gate) -> Result<GateDetails> {
        let stored = waiting::read(&*self.store, scope, gate.id()).await?;
        let local =
            || GateDetails { arguments: presence::arguments_of(gate.id()), ..<_>::default() };
        Ok(stored.unwrap_or_else(local))
    }

    /// Deletes the details of a gate that has ended, which [`tidy`](Self::tidy) would do later.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn forget(&self, scope: &Scope, gate: GateId) -> Result<()> {
        waiting::forget(&*self.store, scope, gate).await
    }

    /// A saved rule's id. The same rule can be saved in many scopes and sessions, so it starts as the
    /// record names the rule, and goes on to say where.
    pub fn rule_id(scope: &Scope, listed: &ListedRule) -> String {
        let place = Digest::of_fields([scope.name(), listed.session().unwrap_or("")]);
        format!("{:.12}-{place:.6}", listed.rule().id())
    }

    /// Gives `visit` each call, oldest first.
    ///
    /// # Errors
    /// If the store or `visit` fails.
    pub async fn each_call<E: From<Error>>(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(AuditedCall) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut calls = Calls::default();
        let mut show = |call: AuditedCall| visit(call.finished(|text| self.mask(text)));
        self.each_record(selection, |record| calls.add(record).map_or(Ok(()), &mut show)).await?;
        calls.rest().try_for_each(show)
    }

    /// Gives `visit` each stored event as JSON, oldest first.
    ///
    /// # Errors
    /// If the store or `visit` fails.
    pub async fn each_event<E: From<Error>>(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(Value) -> Result<(), E>,
    ) -> Result<(), E> {
        let show = |record: &Record| {
            let command = match record.event() {
                Event::CallDecided { request, .. } | Event::GateOpened { request, .. } => {
                    request.command()
                }
                _ => "",
            };
            let mut json = serde_json::to_value(record).context("a record")?;
            mask::mask_all(&self.settings, &mut json, command);
            visit(json)
        };
        self.each_record(selection, show).await
    }

    async fn each_record<E: From<Error>>(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(&Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let scopes = self.scopes(selection).await?;
        let is_selected = |record: &&Record| {
            session_name::in_record(record).starts_with(&selection.session)
                && (scopes.is_empty() || scopes.iter().any(|scope| scope.name() == record.scope()))
        };
        let mut query =
            selection.since.into_iter().fold(AuditQuery::new().limit(PAGE), AuditQuery::since);
        loop {
            let page = match scopes.as_slice() {
                [scope] => scope.audit(&query).await,
                _ => self.ledger.audit(&query).await,
            };
            let page = page.map_err(Error::from)?;
            page.iter().filter(is_selected).try_for_each(&mut visit)?;
            let Some(last) = page.get(PAGE - 1) else { return Ok(()) };
            query = query.after(last.position());
        }
    }

    /// None stands for all.
    async fn scopes(&self, selection: &Selection) -> Result<Vec<Scope>> {
        if let Some(name) = &selection.scope {
            return Ok(vec![self.ledger.scope(name)?]);
        }
        let Some(workspace) = &selection.workspace else { return Ok(Vec::new()) };
        let root = folder::root(workspace)?;
        let mut scopes = folder::other_spellings(&self.ledger, &root).await?;
        scopes.push(self.ledger.scope(&root)?);
        Ok(scopes)
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").finish_non_exhaustive()
    }
}
