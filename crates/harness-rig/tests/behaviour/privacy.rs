//! What is never stored, logged or shown by `Debug`.

use std::fmt::Write;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use tracing::{Metadata, Subscriber, field::Field, span};

use crate::support::*;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<String>>);

impl Log {
    fn fields(&self) -> impl FnMut(&Field, &dyn std::fmt::Debug) {
        |field, value| writeln!(self.0.lock().unwrap(), "{field}={value:?}").unwrap()
    }
}

impl Subscriber for Log {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
        span.record(&mut self.fields());
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, values: &span::Record<'_>) {
        values.record(&mut self.fields());
    }

    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut self.fields());
    }

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[tokio::test(start_paused = true)]
async fn no_canary_reaches_the_store_the_log_or_debug_and_the_breaker_warns_once() {
    let log = Log::default();
    // With one dispatcher alone, tracing caches what another test's thread makes of a call site.
    let _second = tracing::Dispatch::new(Log::default());
    let _default = tracing::subscriber::set_default(log.clone());
    let (store, world) = (Flaky::default(), World::default());
    let classifier = Scripted::new(Reply::Allow)
        .viewing(ReviewView::Full)
        .declaring("look")
        .looking_at("look", "CANARY");
    let hooks = hook::Set::new().around_all(hook::tracing_observer).policy_revision("g").guard(
        Operation::ToolCall,
        |call| {
            if call.tool().unwrap().name() == "guarded" {
                hook::deny("no", "CANARY reason")
            } else {
                Ok(())
            }
        },
    );
    let define = reviewed(&[&classifier])
        .permission_review_evidence(world.bundle())
        .permission_review_limits(PermissionReviewLimits::all(NonZeroU32::new(2)));
    let agent = Agent::of(define.hooks(hooks).store(store.clone())).await;
    let secret = |tool| ToolCall::new(tool, json!({ "key": "CANARY" })).preview("CANARY diff");

    agent.session.user_message("CANARY message").await.unwrap();
    agent.turn.tool_result("CANARY result");
    let permit = agent.permit(secret("approved")).await;
    let mut shown = format!("{:?} {permit:?} {:?}", secret("x"), agent.session.turn("CANARY"));
    let execution = permit.start().await.unwrap();
    write!(shown, "{execution:?} {:?}", agent.refusal(secret("guarded")).await).unwrap();
    execution.finish(Outcome::Completed).await.unwrap();
    agent
        .turn
        .call(secret("ran"), async |_| Err::<(), _>("CANARY output"))
        .await
        .unwrap()
        .unwrap_err();
    for (tool, reply) in
        [("a", Reply::NeedsHuman), ("b", Reply::Error), ("c", Reply::Error), ("d", Reply::Error)]
    {
        classifier.reply(reply);
        write!(shown, "{:?}", agent.pending(secret(tool)).await).unwrap();
    }
    assert!(agent.gates()[0].to_string().contains("CANARY diff"));
    write!(shown, "{:?} {:?} {:?}", agent.session, agent.turn, agent.records().await).unwrap();
    agent.session.close().await.unwrap();

    let batches = store.batches().into_iter();
    let stored = batches.flat_map(|it| {
        it.puts
            .into_iter()
            .map(|row| row.bytes)
            .chain(it.entries.into_iter().map(|entry| entry.bytes))
    });
    let (stored, log) =
        (String::from_utf8(stored.flatten().collect()).unwrap(), log.0.lock().unwrap());
    for text in [&stored, &log, &shown] {
        assert!(text.contains("approved") && !text.contains("CANARY"), "{text}");
    }
    assert_eq!(log.matches("the breaker has stopped").count(), 1);
}
