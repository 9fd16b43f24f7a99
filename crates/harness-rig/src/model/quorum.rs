//! Whether the right people have approved.

use harness_gate::Approvers;

use super::answer::{Answer, Unqualified};

/// Whom a gate's rules demand, and who cannot be one of them.
#[derive(Clone, Copy)]
pub(crate) struct Quorum<'a> {
    pub(crate) demands: &'a [Approvers],
    pub(crate) requester: Option<&'a str>,
}

impl Quorum<'_> {
    /// No two `approvals` are one person's. With no demand, any one will do.
    pub(crate) fn is_met(self, approvals: &[Answer]) -> bool {
        !approvals.is_empty() && self.demands.iter().all(|it| self.satisfies(it, approvals))
    }

    /// Whether one more approval brings the gate nearer to its end.
    pub(crate) fn admits(self, answer: &Answer, so_far: &[Answer]) -> Result<(), Unqualified> {
        if so_far.iter().any(|earlier| is_same(earlier.approver(), answer.approver())) {
            return Err(Unqualified::AlreadyApproved);
        }
        let open = self.demands.iter().filter(|it| !self.satisfies(it, so_far));
        open.map(|it| self.counts(it, answer)).reduce(Result::or).unwrap_or(Ok(()))
    }

    fn satisfies(self, demand: &Approvers, approvals: &[Answer]) -> bool {
        approvals.iter().filter(|it| self.counts(demand, it).is_ok()).count() >= demand.people()
    }

    fn counts(self, demand: &Approvers, answer: &Answer) -> Result<(), Unqualified> {
        let is_requester = is_same(answer.approver(), self.requester);
        match demand.role().filter(|role| answer.roles().iter().all(|it| it != role)) {
            _ if answer.approver().is_none() => Err(Unqualified::Unnamed),
            _ if is_requester && demand.excludes_requester() => Err(Unqualified::Requester),
            lacking => lacking.map_or(Ok(()), |role| Err(Unqualified::LacksRole(role.into()))),
        }
    }
}

/// Hosts differ in how they spell one login, and to take two for one is the safe mistake.
fn is_same(one: Option<&str>, other: Option<&str>) -> bool {
    let folded = |name: &str| name.trim().to_lowercase();
    one.zip(other).is_some_and(|(one, other)| folded(one) == folded(other))
}
