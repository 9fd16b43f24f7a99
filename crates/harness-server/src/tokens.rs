//! Who may call the server.
//!
//! Invariant: the store has only a hash of each secret, and a token is an agent's or an approver's,
//! never both.

use std::fmt;
use std::path::Path;

use harness_engine::{Caller, Records};
use harness_gate::Digest;
use harness_rig::store::{Batch, StoreError};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::rows::{self, Rows};
use crate::text::check_name;

const SHELF: &str = "tokens";
const UNLISTED: &str = "token_names";
const FIRST_START: &str = "first_start";
const MAX_NAME_BYTES: usize = 64;
const MAX_SCOPE_BYTES: usize = 1024;
const MAX_ROLES: usize = 64;

/// Whose a token is, and what it may do.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    /// It submits calls, and can never answer a gate.
    Agent(Caller),
    /// It answers gates, manages saved rules and reads the record.
    Approver(Approver),
}

/// A person who answers gates.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Approver {
    /// What the record knows them by.
    pub name: String,
    /// The one scope that they see, or `None` for all that the store has.
    pub scope: Option<String>,
    /// What rules can ask for.
    pub roles: Vec<String>,
}

/// The tokens in a store. Every server follows a change at once, or for an agent's token within a second.
#[derive(Clone)]
pub struct Tokens(Rows);

impl Holder {
    /// Its name. No two tokens have the same, in any letter case.
    pub fn name(&self) -> &str {
        let (Self::Agent(Caller { name, .. }) | Self::Approver(Approver { name, .. })) = self;
        name
    }

    fn check(&self) -> Result<(), String> {
        check_name("name", self.name(), MAX_NAME_BYTES)?;
        let (scope, roles) = match self {
            _ if self.name().trim() != self.name() => {
                return Err("`name` has white space around it".into());
            }
            Self::Agent(Caller { workspace: None, shares_disk: true, .. }) => {
                return Err("an agent that shares the disk needs a workspace".into());
            }
            Self::Agent(Caller { workspace: Some(folder), .. }) if !is_plain(folder) => {
                return Err("`workspace` must be an absolute path with no `..`".into());
            }
            Self::Approver(it) if it.roles.len() > MAX_ROLES => {
                return Err("there can be 64 roles".into());
            }
            Self::Agent(agent) => (Some(&agent.scope), &[][..]),
            Self::Approver(approver) => (approver.scope.as_ref(), &approver.roles[..]),
        };
        scope.iter().try_for_each(|scope| check_name("scope", scope, MAX_SCOPE_BYTES))?;
        roles.iter().try_for_each(|role| check_name("role", role, MAX_NAME_BYTES))
    }
}

impl Approver {
    pub(crate) fn sees(&self, scope: &str) -> bool {
        self.scope.as_deref().is_none_or(|own| own == scope)
    }
}

impl Tokens {
    /// Those in the store of these records.
    pub fn of(records: &Records) -> Self {
        Self(Rows(records.store().clone()))
    }

    /// Makes a token, and gives its secret, which cannot be had again.
    ///
    /// # Errors
    /// If its name is taken, a value cannot be used, or the store fails.
    pub async fn create(&self, holder: &Holder) -> Result<String> {
        let mut batch = Batch::default();
        let secret = add(&mut batch, holder)?;
        let taken =
            || Error::Invalid(format!("there is a token named `{}` already", holder.name()));
        self.0.commit(batch).await?.then_some(secret).ok_or_else(taken)
    }

    /// Makes these, if the store has never had a token. Of servers that start together, one gets them.
    ///
    /// # Errors
    /// As [`create`](Self::create).
    pub async fn create_first(&self, holders: &[Holder]) -> Result<Option<Vec<String>>> {
        let mut batch = Batch { expects: vec![(FIRST_START.to_owned(), None)], ..Batch::default() };
        let secrets =
            holders.iter().map(|holder| add(&mut batch, holder)).collect::<Result<_>>()?;
        Ok(self.0.commit(batch).await?.then_some(secrets))
    }

    /// All of them, by name.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn list(&self) -> Result<Vec<Holder>> {
        let rows = self.0.shelf(SHELF).await?;
        let mut holders = rows.iter().map(rows::value).collect::<Result<Vec<Holder>, _>>()?;
        holders.sort_by(|one, other| one.name().cmp(other.name()));
        Ok(holders)
    }

    /// Deletes a token. What it has approved stands.
    ///
    /// # Errors
    /// If there is none of that name, or the store fails.
    pub async fn revoke(&self, name: &str) -> Result<()> {
        let missing = || Error::Invalid(format!("there is no token named `{name}`"));
        let named = self.0.get(name_key(name)).await?.ok_or_else(missing)?;
        let deletes = vec![rows::value(&named)?, named.key.clone()];
        let batch =
            Batch { expects: vec![(named.key, Some(named.version))], deletes, ..Batch::default() };
        self.0.commit(batch).await?.then_some(()).ok_or_else(missing)
    }

    pub(crate) async fn holder(&self, secret: &str) -> Result<Option<Holder>, StoreError> {
        self.0.get(secret_key(secret)).await?.as_ref().map(rows::value).transpose()
    }
}

fn add(batch: &mut Batch, holder: &Holder) -> Result<String> {
    holder.check().map_err(Error::Invalid)?;
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Invalid(format!("no random bytes: {error}")))?;
    let kind = if matches!(holder, Holder::Agent(_)) { "agent" } else { "approver" };
    let secret =
        format!("hrig_{kind}_{}", String::from_iter(bytes.map(|byte| format!("{byte:02x}"))));

    let (own, named) = (secret_key(&secret), name_key(holder.name()));
    if batch.puts.is_empty() {
        batch.puts.push(rows::row(FIRST_START.to_owned(), UNLISTED, &()));
    }
    batch.expects.push((named.clone(), None));
    batch.puts.extend([rows::row(named, UNLISTED, &own), rows::row(own, SHELF, holder)]);
    Ok(secret)
}

/// A secret has 256 random bits, so a quick hash keeps it as well as a slow one would.
fn secret_key(secret: &str) -> String {
    format!("token/{}", Digest::of_fields([secret]))
}

fn name_key(name: &str) -> String {
    format!("token_name/{}", Digest::of_fields([name.to_lowercase()]))
}

fn is_plain(folder: &str) -> bool {
    Path::new(folder).is_absolute() && Path::new(folder).iter().all(|part| part != "..")
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}
