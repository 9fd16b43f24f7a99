//! What can be hooked, and how it can end.

use std::fmt;

/// A bounded piece of an agent's work. All can be observed; four can also be guarded.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Operation {
    /// All the work that follows from one user message. Guardable.
    Turn,
    /// One round of a turn: an inference and the tool calls that it asks for.
    Step,
    /// One request to a model. Guardable.
    Inference,
    /// The shortening of a transcript. Guardable.
    Compaction,
    /// A tool call as a whole, from the model's request on. Guardable.
    ToolCall,
    /// The wait for a permission gate to end.
    GateWait,
    /// The run of an approved tool.
    ToolExecution,
    /// One write to the session's journal.
    JournalAppend,
}

impl Operation {
    /// Every operation.
    pub const ALL: &'static [Self] = &[
        Self::Turn,
        Self::Step,
        Self::Inference,
        Self::Compaction,
        Self::ToolCall,
        Self::GateWait,
        Self::ToolExecution,
        Self::JournalAppend,
    ];

    /// Whether a guard may refuse this operation.
    pub const fn is_guardable(self) -> bool {
        matches!(self, Self::Turn | Self::Inference | Self::Compaction | Self::ToolCall)
    }

    /// The name in snake case, such as `tool_call`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Turn => "turn",
            Self::Step => "step",
            Self::Inference => "inference",
            Self::Compaction => "compaction",
            Self::ToolCall => "tool_call",
            Self::GateWait => "gate_wait",
            Self::ToolExecution => "tool_execution",
            Self::JournalAppend => "journal_append",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How an operation ended.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Outcome {
    /// It ran and succeeded.
    Completed,
    /// It was refused on purpose, by a guard or by the host.
    Denied,
    /// It returned an error or panicked, or one of its guards failed.
    Failed,
    /// It was dropped before it ended.
    Cancelled,
    /// It was handed back unfinished, and goes on elsewhere: a tool call that waits at a gate, to be
    /// submitted again.
    Pending,
}

impl Outcome {
    /// The name in lower case, such as `denied`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Denied => "denied",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Pending => "pending",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
