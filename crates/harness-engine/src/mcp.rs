//! The calls to one MCP server.

use std::env;
use std::time::Instant;

use harness_gate::{Arguments, Escaped};
use harness_rig::{Answer, AnswerError, Execution, Gate, GateId};
use serde_json::Value;
use tokio::sync::watch;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::server_name::ServerName;
use crate::session::{Session, SessionDraft};
use crate::{past_limit, user};

/// A session for the calls to one MCP server, which runs in this process's folder.
#[derive(Debug)]
pub struct McpSession {
    session: Session,
    server: ServerName,
    last_activity: watch::Sender<Instant>,
}

impl McpSession {
    pub(crate) async fn open(draft: SessionDraft, server: ServerName) -> Result<Self> {
        let session =
            draft.label(format!("mcp:{server}")).for_gateway(&server.to_string()).open().await?;
        Ok(Self { session, server, last_activity: watch::Sender::new(Instant::now()) })
    }

    /// The session, to answer its gates and to close it.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Answers one of its gates as the OS user, with their roles.
    ///
    /// # Errors
    /// As [`Session::respond`].
    pub async fn respond(&self, gate: GateId, answer: Answer) -> Result<(), AnswerError> {
        // While the file is invalid nothing starts, and a denial needs no role.
        let answer = match self.session.policy().await {
            Ok(policy) => policy.config.sign(answer, None),
            Err(_) => answer.by(user::name()),
        };
        self.session.respond(gate, answer).await
    }

    /// Whether the user takes the server's word that a tool only reads.
    pub async fn trusts_server(&self) -> bool {
        self.session.policy().await.is_ok_and(|policy| self.is_trusted(&policy))
    }

    /// [`Session::start`] for one of the server's tools. `listed` is its entry in the server's
    /// `tools/list`, or null.
    ///
    /// # Errors
    /// Why the tool must not run.
    pub async fn start(
        &self,
        tool: &str,
        arguments: Arguments,
        listed: &Value,
        on_gate: impl FnMut(Gate),
    ) -> Result<Execution> {
        let started = async {
            let policy = self.session.policy().await?;
            // A server is never told that the user spoke, so a pause has to stand for that. The
            // user's words are unknown, and so they authorize nothing.
            if self.last_activity.send_replace(Instant::now()).elapsed()
                >= policy.config.file.mcp.idle()
            {
                self.session.user_message("").await?;
            }
            let name = self.server.tool(tool);
            let call = Call {
                accepts_changes: policy.accepts_changes(&name),
                folder: env::current_dir().ok().map(|it| it.to_string_lossy().into_owned()),
                schema: listed["inputSchema"].clone(),
                is_read_only: listed.pointer("/annotations/readOnlyHint")
                    == Some(&Value::Bool(true))
                    && self.is_trusted(&policy),
                ..Call::tool_with(&name, arguments)
            };
            self.session.start(call, on_gate).await
        };
        started.await.inspect_err(|error| {
            if let Error::Failed(_) = error {
                tracing::warn!("{} is refused: {error}", Escaped::line(tool));
            }
        })
    }

    /// Records that a call was refused for arguments that [could not be parsed](crate::parse_arguments).
    pub async fn note_unreadable(&self, tool: &str, why: &Error) {
        let turn = self.session.turn().await;
        past_limit::record(&turn, &self.server.tool(tool), &format!("its arguments: {why}")).await;
    }

    /// Says that the client has just had an answer, so that the time until then was no pause.
    pub fn note_activity(&self) {
        self.last_activity.send_replace(Instant::now());
    }

    /// Says which tools the server lists, and logs a warning for each deny or ask rule that misses them all.
    pub async fn note_tools(&self, tools: &[String]) {
        if let Ok(policy) = self.session.policy().await {
            policy.tool_rules.warn_of_misses(&self.server, tools);
        }
    }

    fn is_trusted(&self, policy: &Policy) -> bool {
        policy.config.file.mcp.trusted_servers.contains(&self.server.to_string())
    }
}
