//! What a gateway has left in the store.

use harness_rig::{AuditQuery, Event, Gate, Record};

use crate::home::Home;

impl Home {
    pub(crate) fn open_gates(&self) -> Vec<Gate> {
        self.with_scope(async |scope| scope.open_gates().await.unwrap())
    }

    pub(crate) fn record(&self) -> Vec<Record> {
        self.with_scope(async |scope| scope.audit(&AuditQuery::new()).await.unwrap())
    }

    /// How each gate and each execution ended, in order.
    pub(crate) fn endings(&self) -> Vec<String> {
        let ending = |record: Record| match record.event() {
            Event::GateEnded { ending, .. } => {
                ending.to_string().split(" by ").next().map(str::to_owned)
            }
            Event::ExecutionFinished { outcome, .. } => Some(outcome.as_str().to_owned()),
            _ => None,
        };
        self.record().into_iter().filter_map(ending).collect()
    }
}
