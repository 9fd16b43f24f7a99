//! One rule on a tool's arguments.

use std::{fmt, sync::Arc};

use super::condition::{Condition, When};
use super::tools::Tools;
use crate::access::RuleEffect;
use crate::approvers::Approvers;
use crate::error::{Checked, Violation, ensure, label, max_bytes, must, normal};

const MAX_APPROVERS: usize = 16;
const MAX_NAME_BYTES: usize = 8192;

/// A rule that goes by a call's tool and arguments. It is checked when its [`CallRules`](crate::CallRules)
/// are built.
#[derive(Clone)]
#[must_use]
pub struct CallRule {
    pub(super) effect: RuleEffect,
    pub(super) tools: Tools,
    pub(super) name: Arc<str>,
    pub(super) when: When,
    pub(super) approvers: Option<Approvers>,
    pub(super) is_shadow: bool,
}

impl CallRule {
    /// Meets the need to [use the tool](crate::Requirement::tool). Whatever else a call's request
    /// names, such as a command or a path, needs a rule of its own.
    pub fn allow(tools: impl Into<Tools>) -> Self {
        Self::new(RuleEffect::Allow, tools.into())
    }

    /// Demands a person, whatever else would allow the call.
    pub fn ask(tools: impl Into<Tools>) -> Self {
        Self::new(RuleEffect::Ask, tools.into())
    }

    /// Refuses the call.
    pub fn deny(tools: impl Into<Tools>) -> Self {
        Self::new(RuleEffect::Deny, tools.into())
    }

    /// Holds only for these arguments. Where the condition cannot tell, an allow rule allows nothing,
    /// and the others demand a person.
    pub fn when(self, condition: impl Condition + 'static) -> Self {
        Self { when: When(Some(Arc::new(condition))), ..self }
    }

    /// Sets the name that people, the model and the record are given.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// For an ask rule: only people with this role can approve.
    pub fn role(mut self, role: &str) -> Self {
        self.approvers.get_or_insert_default().role = Some(role.into());
        self
    }

    /// For an ask rule: this many different people must approve, up to 16. The requester is not one.
    pub fn approvers(mut self, people: usize) -> Self {
        self.approvers.get_or_insert_default().people = Some(people);
        self
    }

    /// Takes its effect away, and only records the calls that it matches, to try it out.
    pub fn shadow(self) -> Self {
        Self { is_shadow: true, ..self }
    }

    fn new(effect: RuleEffect, tools: Tools) -> Self {
        let name = format!("{effect} {}", tools.text()).into();
        Self { effect, tools, name, when: When::default(), approvers: None, is_shadow: false }
    }

    pub(super) fn check(&self) -> Checked {
        normal("a rule's tool", self.tools.text())?;
        normal("a rule's name", &self.name)?;
        max_bytes("a rule's name", self.name.len(), MAX_NAME_BYTES)?;
        let Some(approvers) = &self.approvers else { return Ok(()) };
        must(self.effect == RuleEffect::Ask, "a rule with a role or approvers", "be an ask rule")?;
        approvers.role().map_or(Ok(()), |role| label("a rule's role", role))?;
        let is_in_range = (1..=MAX_APPROVERS).contains(&approvers.people());
        ensure(is_in_range, "a rule's approvers", Violation::OutOfRange(MAX_APPROVERS))
    }
}

impl fmt::Debug for CallRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallRule").field("name", &self.name).finish_non_exhaustive()
    }
}
