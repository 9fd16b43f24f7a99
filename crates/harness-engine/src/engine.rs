//! Where everything starts.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::Config;
use crate::dry_run::DryRun;
use crate::error::Result;
use crate::mcp::McpSession;
use crate::policy::Policy;
use crate::server_name::ServerName;
use crate::service::Service;
use crate::session::SessionDraft;
use crate::suggest::{self, History, Suggestions};
use crate::workspace::Workspace;

/// A configuration that has been checked, and the ways to decide calls by it. It is cheap to clone.
///
/// | To | Use |
/// | --- | --- |
/// | gate the tools of your own agent | [`session`](Self::session) |
/// | stand before an MCP server | [`mcp_session`](Self::mcp_session) |
/// | answer another agent's hook | [`answer_hook`](crate::answer_hook), which needs no engine |
/// | decide for agents that call over a network | [`service`](Self::service) |
/// | see what would be decided | [`dry_run`](Self::dry_run) |
#[derive(Clone)]
pub struct Engine(Arc<Policy>);

impl Engine {
    /// Reads this file, or with `None` the one that the `harness-rig` program reads.
    ///
    /// # Errors
    /// As [`Config::load`] and [`new`](Self::new).
    pub fn load(file: Option<&Path>) -> Result<Self> {
        Self::new(Config::load(file)?)
    }

    /// Checks a configuration, and compiles its rules.
    ///
    /// # Errors
    /// If a rule could not hold as it is written, or a value cannot be used. The error gives its line.
    pub fn new(config: Config) -> Result<Self> {
        let policy = Arc::new(Policy::new(config)?);
        // The rules for paths are compiled in each workspace, and a fault in one is a fault in all.
        Workspace::new(policy.clone(), "/nonexistent/workspace".to_owned(), Vec::new())?;
        Ok(Self(policy))
    }

    /// The configuration, as it was when this was made.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// A session whose workspace is this folder, however that is spelt.
    pub fn session(&self, workspace: impl Into<PathBuf>) -> SessionDraft {
        SessionDraft::new(self.0.clone(), workspace.into())
    }

    /// Opens a session for the calls to one MCP server.
    ///
    /// # Errors
    /// As [`SessionDraft::open`].
    pub async fn mcp_session(&self, workspace: &Path, server: ServerName) -> Result<McpSession> {
        McpSession::open(self.session(workspace), server).await
    }

    /// Opens the store for a server, whose agents each send their calls whole and wait elsewhere.
    ///
    /// # Errors
    /// If the store cannot be opened.
    pub async fn service(&self) -> Result<Service> {
        Service::open(self.0.clone()).await
    }

    /// Decides calls without running or storing them.
    ///
    /// # Errors
    /// If there is a store, and its saved rules cannot be read.
    pub async fn dry_run(&self) -> Result<DryRun> {
        DryRun::new(self.0.clone()).await
    }

    /// The few rules and extras that would have saved the most prompts among these calls.
    ///
    /// It never suggests an interpreter, a wrapper, or anything that a person refused. No model is asked.
    ///
    /// # Errors
    /// As [`dry_run`](Self::dry_run).
    pub async fn suggest(&self, history: &History) -> Result<Suggestions> {
        suggest::suggest(&self.0, history).await
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(self.config()).finish()
    }
}
