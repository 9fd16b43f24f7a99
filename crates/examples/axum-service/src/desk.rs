//! Takes a refund through the rig. Nothing here waits for a person, or keeps a call in memory.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use harness_gate::{RequestDraft, Requirement};
use harness_rig::{Approved, Gate, Refusal, Rig, Session, Submitted, Timeouts, ToolCall};
use harness_store::SqliteStore;
use serde::Deserialize;

use crate::shop::{Refund, Shop};

pub struct Desk {
    pub session: Session,
    pub shop: Shop,
}

pub enum Progress {
    Waiting(Gate),
    Paid,
    Refused(Refusal),
}

impl Desk {
    pub async fn open(folder: &Path) -> Result<Self> {
        let rig = Rig::define()
            .store(SqliteStore::open(folder.join("permissions.db")).await?)
            .timeouts(Timeouts::new().gate(Duration::from_hours(24)))
            .build()?;
        // With the same id, this restores the session that the last process held.
        let session = rig.session_without_workspace().id("refunds").open().await?;
        let desk = Self { session, shop: Shop::open(&folder.join("shop.db"))? };

        // That process may have stopped between an answer and its payment.
        for (gate, _) in desk.session.scope().answered_gates().await? {
            desk.resume(&gate).await?;
        }
        Ok(desk)
    }

    /// Submits the refund, and pays it if it is approved. It is safe to repeat.
    pub async fn advance(&self, refund: Refund) -> Result<Progress> {
        // The same id and message reopen the turn.
        let order = refund.order.to_string();
        let turn = self.session.turn(format!("Refund order {order}.")).id(order).await?;

        let permit = match turn.submit(describe(refund)?).await {
            Ok(Submitted::Permitted(permit)) => permit,
            Ok(Submitted::Pending(gate)) => return Ok(Progress::Waiting(gate)),
            Err(refusal) => return Ok(Progress::Refused(refusal)),
        };
        let pay = async |approved: Approved| -> Result<()> {
            Ok(self.shop.pay(Refund::deserialize(approved.arguments())?)?)
        };
        match permit.run(pay).await {
            Ok(paid) => paid.map(|()| Progress::Paid),
            Err(refusal) => Ok(Progress::Refused(refusal)),
        }
    }

    /// Submits a gate's call again, to collect its answer.
    pub async fn resume(&self, gate: &Gate) -> Result<Progress> {
        self.advance(self.shop.refund(gate.call_key().parse()?)?).await
    }
}

/// The same refund always gives the same call, whose key is its order.
fn describe(refund: Refund) -> Result<ToolCall> {
    // A gate stores its request and no preview, so the request says all that the person must know.
    let what = format!("{} cents for order {}", refund.cents, refund.order);
    let need = Requirement::new("shop.refund", &what, format!("refund {what}"));
    let request = RequestDraft::new("refund").require(need);
    Ok(ToolCall::new(request, serde_json::to_value(refund)?).key(refund.order.to_string()))
}
