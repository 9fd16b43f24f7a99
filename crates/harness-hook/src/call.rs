//! The read-only snapshot of an operation that hooks are shown.
//!
//! Invariant: no `Debug` here shows tool arguments, a message or a transcript.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde_json::Value;

use crate::operation::Operation;

/// One operation that is about to run. Cloning copies no text.
///
/// ```
/// use harness_hook::{Call, Operation, Origin, Tool};
/// use serde_json::json;
///
/// let origin = Origin::new("session-1").with_turn("turn-1");
/// let call = Call::tool_call(origin, Tool::new("call-1", "shell", json!({ "command": "ls" })));
/// assert_eq!(call.operation(), Operation::ToolCall);
/// assert_eq!(call.tool().map(Tool::name), Some("shell"));
/// ```
///
/// The easy mistake is to show the hooks one value and run another, such as the arguments after
/// defaults are filled in. Build the call last, from exactly what will run.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Call {
    origin: Origin,
    payload: Payload,
}

impl Call {
    /// A turn that starts from `message`: the user's words, or a sub-agent's task.
    pub fn turn(origin: Origin, message: impl Into<Arc<str>>) -> Self {
        Self { origin, payload: Payload::Turn { message: message.into() } }
    }

    /// The step at `index` of a turn, counted from zero.
    pub fn step(origin: Origin, index: u64) -> UnguardedCall {
        UnguardedCall(Self { origin, payload: Payload::Step { index } })
    }

    /// A `request` to `model`, in whatever form the host sends it.
    pub fn inference(
        origin: Origin,
        model: impl Into<Arc<str>>,
        request: impl Into<Arc<Value>>,
    ) -> Self {
        let payload = Payload::Inference { model: model.into(), request: request.into() };
        Self { origin, payload }
    }

    /// The shortening of `transcript`, in whatever form the host keeps it.
    pub fn compaction(origin: Origin, transcript: impl Into<Arc<Value>>) -> Self {
        Self { origin, payload: Payload::Compaction { transcript: transcript.into() } }
    }

    /// A tool call that the model asked for.
    pub fn tool_call(origin: Origin, tool: Tool) -> Self {
        Self { origin, payload: Payload::ToolCall { tool } }
    }

    /// The wait for the gate with the id `gate`, which holds `tool`.
    pub fn gate_wait(origin: Origin, tool: Tool, gate: impl Into<Arc<str>>) -> UnguardedCall {
        UnguardedCall(Self { origin, payload: Payload::GateWait { tool, gate: gate.into() } })
    }

    /// The run of an approved `tool`.
    pub fn tool_execution(origin: Origin, tool: Tool) -> UnguardedCall {
        UnguardedCall(Self { origin, payload: Payload::ToolExecution { tool } })
    }

    /// The write of one batch of `records` to the journal.
    pub fn journal_append(origin: Origin, records: usize) -> UnguardedCall {
        UnguardedCall(Self { origin, payload: Payload::JournalAppend { records } })
    }

    /// Which operation this is.
    pub fn operation(&self) -> Operation {
        match self.payload {
            Payload::Turn { .. } => Operation::Turn,
            Payload::Step { .. } => Operation::Step,
            Payload::Inference { .. } => Operation::Inference,
            Payload::Compaction { .. } => Operation::Compaction,
            Payload::ToolCall { .. } => Operation::ToolCall,
            Payload::GateWait { .. } => Operation::GateWait,
            Payload::ToolExecution { .. } => Operation::ToolExecution,
            Payload::JournalAppend { .. } => Operation::JournalAppend,
        }
    }

    /// Where the operation takes place.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// What is particular to the operation.
    pub fn payload(&self) -> &Payload {
        &self.payload
    }

    /// The tool. Always present for `tool_call`, `gate_wait` and `tool_execution`.
    pub fn tool(&self) -> Option<&Tool> {
        match &self.payload {
            Payload::ToolCall { tool }
            | Payload::GateWait { tool, .. }
            | Payload::ToolExecution { tool } => Some(tool),
            _ => None,
        }
    }
}

/// A [`Call`] of an operation that cannot be guarded.
///
/// [`Runner::observe`](crate::Runner::observe) runs no guards, so it takes only this type.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct UnguardedCall(Call);

impl Deref for UnguardedCall {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.0
    }
}

impl From<UnguardedCall> for Call {
    fn from(call: UnguardedCall) -> Self {
        call.0
    }
}

/// The data of each [`Operation`]. Match with `..`: variants may gain fields.
#[derive(Clone, Eq, PartialEq)]
#[non_exhaustive]
pub enum Payload {
    /// See [`Call::turn`].
    #[non_exhaustive]
    Turn {
        /// The user's message, or a sub-agent's task.
        message: Arc<str>,
    },
    /// See [`Call::step`].
    #[non_exhaustive]
    Step {
        /// The step's place in its turn, from zero.
        index: u64,
    },
    /// See [`Call::inference`].
    #[non_exhaustive]
    Inference {
        /// The model's name.
        model: Arc<str>,
        /// What the host is about to send.
        request: Arc<Value>,
    },
    /// See [`Call::compaction`].
    #[non_exhaustive]
    Compaction {
        /// What the host is about to shorten.
        transcript: Arc<Value>,
    },
    /// See [`Call::tool_call`].
    #[non_exhaustive]
    ToolCall {
        /// What the model asked for.
        tool: Tool,
    },
    /// See [`Call::gate_wait`].
    #[non_exhaustive]
    GateWait {
        /// What awaits an answer.
        tool: Tool,
        /// The gate's id.
        gate: Arc<str>,
    },
    /// See [`Call::tool_execution`].
    #[non_exhaustive]
    ToolExecution {
        /// What is about to run.
        tool: Tool,
    },
    /// See [`Call::journal_append`].
    #[non_exhaustive]
    JournalAppend {
        /// How many records the batch holds.
        records: usize,
    },
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Turn { .. } => f.debug_struct("Turn").finish_non_exhaustive(),
            Self::Step { index } => f.debug_struct("Step").field("index", index).finish(),
            Self::Inference { model, .. } => {
                f.debug_struct("Inference").field("model", model).finish_non_exhaustive()
            }
            Self::Compaction { .. } => f.debug_struct("Compaction").finish_non_exhaustive(),
            Self::ToolCall { tool } => f.debug_struct("ToolCall").field("tool", tool).finish(),
            Self::GateWait { tool, gate } => {
                f.debug_struct("GateWait").field("tool", tool).field("gate", gate).finish()
            }
            Self::ToolExecution { tool } => {
                f.debug_struct("ToolExecution").field("tool", tool).finish()
            }
            Self::JournalAppend { records } => {
                f.debug_struct("JournalAppend").field("records", records).finish()
            }
        }
    }
}

/// The session, turn and sub-agent in which an operation takes place.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Origin {
    session: Arc<str>,
    turn: Option<Arc<str>>,
    agent: Option<Arc<str>>,
}

impl Origin {
    /// The session with this id, outside any turn.
    pub fn new(session: impl Into<Arc<str>>) -> Self {
        Self { session: session.into(), turn: None, agent: None }
    }

    /// Sets the turn's id.
    #[must_use]
    pub fn with_turn(self, turn: impl Into<Arc<str>>) -> Self {
        Self { turn: Some(turn.into()), ..self }
    }

    /// Sets the sub-agent's name.
    #[must_use]
    pub fn with_agent(self, agent: impl Into<Arc<str>>) -> Self {
        Self { agent: Some(agent.into()), ..self }
    }

    /// The session's id.
    pub fn session(&self) -> &str {
        &self.session
    }

    /// The turn's id, if the operation belongs to one.
    pub fn turn(&self) -> Option<&str> {
        self.turn.as_deref()
    }

    /// The sub-agent's name; `None` for the main agent.
    pub fn agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }
}

/// A tool and the arguments that the model gave it.
#[derive(Clone, Eq, PartialEq)]
pub struct Tool {
    key: Arc<str>,
    name: Arc<str>,
    arguments: Arc<Value>,
}

impl Tool {
    /// The call with the given `key` of the tool `name`.
    pub fn new(
        key: impl Into<Arc<str>>,
        name: impl Into<Arc<str>>,
        arguments: impl Into<Arc<Value>>,
    ) -> Self {
        Self { key: key.into(), name: name.into(), arguments: arguments.into() }
    }

    /// What identifies this call in its session, across its wait and its execution.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments, as the model wrote them. They may hold secrets.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("key", &self.key)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
