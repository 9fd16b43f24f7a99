//! Who has to approve a call.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::escape::Escaped;

/// Whom one [ask rule](crate::CallRule::ask) demands, where that is not just anybody.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Approvers {
    pub(crate) role: Option<Arc<str>>,
    pub(crate) people: Option<usize>,
}

impl Approvers {
    /// The role that each of them must have.
    pub fn role(&self) -> Option<&str> {
        self.role.as_deref()
    }

    /// How many different people must approve.
    pub fn people(&self) -> usize {
        self.people.unwrap_or(1)
    }

    /// Whether the person on whose behalf the agent asks is left out. That holds once a rule counts
    /// [people](crate::CallRule::approvers), and not for a role alone.
    pub fn excludes_requester(&self) -> bool {
        self.people.is_some()
    }
}

impl fmt::Display for Approvers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.people() {
            1 => f.write_str("1 person")?,
            people => write!(f, "{people} people")?,
        }
        self.role().map_or(Ok(()), |role| write!(f, " with the role `{}`", Escaped::line(role)))?;
        f.write_str(if self.excludes_requester() { ", other than the requester" } else { "" })
    }
}
