//! What is in the store, for a person to read and answer.

pub(crate) mod calls;
pub(crate) mod prune;

use std::path::PathBuf;
use std::time::SystemTime;

use harness_classifiers::Settings;
use harness_rig::{AuditQuery, Event, Gate, GateId, Ledger, Record, Scope};
use serde_json::Value;

use self::calls::{AuditedCall, Calls};
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::policy::settings::settings;
use crate::{folder, mask, presence};

const PAGE: usize = 1000;

/// The gates, saved rules and record in a configuration's store. It needs no model and no session.
///
/// What it gives of the record has its secrets masked, even if they were stored.
#[derive(Debug)]
pub struct Records {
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
    /// Only in the sessions whose names start like this.
    pub session: String,
}

impl Records {
    /// Opens the store. One that does not exist yet reads as empty, and is not created.
    ///
    /// # Errors
    /// If the store cannot be opened, or the protected files are not valid.
    pub async fn open(config: &Config) -> Result<Self> {
        Self::of(config.ledger().await?, config)
    }

    /// The same for a process that stays to watch the store, and so has to create it.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub async fn open_or_create(config: &Config) -> Result<Self> {
        Self::of(Ledger::new(config.open_store().await?), config)
    }

    fn of(ledger: Ledger, config: &Config) -> Result<Self> {
        let settings = settings(config)?;
        Ok(Self { ledger: ledger.with_mask(mask::masker(&settings)), settings })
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
        presence::tidy(&self.ledger).await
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

    /// The arguments of the call at this gate, unescaped, if a process of this user's holds it.
    pub fn arguments_at(&self, gate: &Gate) -> Option<String> {
        presence::arguments_of(gate.id())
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
            calls::session(record).starts_with(&selection.session)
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
        let Some(workspace) = &selection.workspace else { return Ok(Vec::new()) };
        let root = folder::root(workspace)?;
        let mut scopes = folder::other_spellings(&self.ledger, &root).await?;
        scopes.push(self.ledger.scope(&root)?);
        Ok(scopes)
    }
}
