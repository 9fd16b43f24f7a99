//! `serve --demo`: a pretend shop agent, whose tools do nothing.

use std::fs;
use std::future::{pending, ready};
use std::sync::Arc;
use std::time::Duration;

use harness_engine::{Call, Caller, ClaudeCode, Engine, Reply, Service, Submission};
use harness_hook::Outcome;
use harness_rig::{Answer, Choice};
use harness_server::{Approver, Holder, Server};
use serde_json::json;
use tempfile::TempDir;

use super::tokens;
use crate::error::{Context, Error, Result};
use crate::output;

const SCOPE: &str = "shop";
const DIFF: &str = "\
@@ -3,3 +3,3 @@
 Thank you for writing to us.
-You can return an item within 14 days.
+You can return an item within 30 days.
 We pay the postage.";

pub(super) struct Shop(TempDir);

impl Shop {
    pub(super) fn new() -> Result<Self> {
        let folder = tempfile::tempdir().context("a temporary folder")?;
        fs::write(folder.path().join("config.toml"), include_str!("demo.toml"))
            .context("the demo")?;
        Ok(Self(folder))
    }

    pub(super) fn engine(&self) -> Result<Engine> {
        let engine = Engine::load(Some(&self.0.path().join("config.toml")))?;
        // It could name the team's store, which must not get pretend calls and approvers.
        if let Some(team) = engine.config().files().nth(1) {
            return Err(Error::new(format_args!("there is no demo under {}", team.display())));
        }
        Ok(engine)
    }
}

/// Fills the store, and leaves the agent at work.
pub(super) async fn open(engine: &Engine, server: &Server) -> Result<()> {
    output::line(
        "A large refund needs both of these. Open the second link in a private window.\n",
    )?;
    for name in ["approver-1", "approver-2"] {
        let (name, scope, roles) =
            (name.to_owned(), Some(SCOPE.to_owned()), vec!["finance".to_owned()]);
        let holder = Holder::Approver(Approver { name, scope, roles });
        tokens::show(&holder, &server.tokens().create(&holder).await?, server.url())?;
    }
    let service = Arc::new(engine.service().await?);
    for order in 1000..1012 {
        work(&service, routine(order)).await?;
    }
    let denial = Answer::deny_with_feedback("Offer a voucher.");
    for (order, answer) in
        [(1012, Answer::new(Choice::ApproveAlways).for_exact_arguments()), (1013, denial)]
    {
        let refund = submission(order, refund(order, 120, "It came late"));
        if let Reply::Pending(gate) = service.submit(&agent(), &refund, None, ready(())).await? {
            let scope = service.records().ledger().scope(SCOPE).context("the demo")?;
            scope.respond(gate.id(), answer.by("approver-1")).await.context("the demo")?;
        }
        work(&service, refund).await?;
    }

    let mail = json!({ "to": "customer@example.com", "subject": "Your order", "body": "Hello,\n\nA new kettle is on its way." });
    let template =
        Call::new(&ClaudeCode, "Write", json!({ "file_path": "templates/returns.txt" }))?;
    let mut edit = submission(1016, template);
    edit.diff = Some(DIFF.to_owned());
    let large = submission(1014, refund(1014, 900, "The sofa came with a broken leg"));
    for waiting in [large, submission(1015, Call::tool("send_email", mail).accept_changes()), edit]
    {
        service.submit(&agent(), &waiting, None, ready(())).await?;
        let service = service.clone();
        tokio::spawn(async move { work(&service, waiting).await });
    }
    tokio::spawn(async move {
        for order in 1017.. {
            tokio::time::sleep(Duration::from_secs(4)).await;
            let service = service.clone();
            let late = move || submission(order, refund(order, 60 + order % 200, "It came late"));
            tokio::spawn(async move {
                work(&service, if order % 15 == 0 { late() } else { routine(order) }).await
            });
        }
    });
    Ok(())
}

async fn work(service: &Service, call: Submission) -> Result<()> {
    if let Ok(Reply::Started(_)) = service.submit(&agent(), &call, Some("demo"), pending()).await {
        service.finish(&agent(), &call.session, &call.key, "demo", Outcome::Completed).await?;
    }
    Ok(())
}

fn routine(order: u32) -> Submission {
    let call = match order % 7 {
        0 => Call::tool("delete_customer", json!({ "customer": order })),
        1 | 4 => refund(order, 5 + order % 40, "It was charged twice"),
        _ => Call::tool("look_up_order", json!({ "order": order })),
    };
    submission(order, call)
}

fn refund(order: u32, amount: u32, reason: &str) -> Call {
    let arguments =
        json!({ "order": order, "amount": amount, "currency": "EUR", "reason": reason });
    Call::tool("refund", arguments).accept_changes()
}

fn submission(order: u32, call: Call) -> Submission {
    Submission::new(format!("ticket-{order}"), "1", call)
}

fn agent() -> Caller {
    Caller::new("shop-agent", SCOPE)
}
