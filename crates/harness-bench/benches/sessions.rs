//! What a whole call costs, and whether that grows with a session's length or its open gates.
//!
//! The store is the in-memory one, and the runtime has one thread.

use std::alloc::System;
use std::time::Instant;

use cap::Cap;
use harness_gate::*;
use harness_rig::{Choice, Define, GateId, Rig, Submitted, ToolCall, Turn};
use serde_json::json;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

const PATH: &str = "/ws/src/main.rs";
const SESSIONS: usize = 15;
/// Calls on each side of the one that a figure is named for.
const AROUND: usize = 50;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let allowed = || {
        let access = Access::draft("bench").default_level(AccessLevel::Allow).build()?;
        Ok(Rig::define().access(access))
    };
    let reviewed = || {
        Ok(Rig::define()
            .permission_classifiers(PermissionClassifierSet::of(Agreeable)?)
            .permission_review_policy(PermissionReviewPolicy::strict("bench")?)
            .permission_review_security_ceiling("bench"))
    };
    long_sessions("allowed by access", allowed).await?;
    long_sessions("approved by review", reviewed).await?;
    open_gates(1000).await?;
    open_gates(100_000).await
}

async fn long_sessions(
    how: &str,
    define: impl Fn() -> Result<Define, ValidationError>,
) -> Result<(), BoxError> {
    let (mut early, mut late, mut held) = (Vec::new(), Vec::new(), 0);
    for _ in 0..SESSIONS {
        let rig = define()?.build()?;
        let turn = rig.session("/ws").open().await?.turn("work").await?;
        for number in 0..10_000 + AROUND {
            let (call, start) = (read(number), Instant::now());
            turn.call(call, async |_| Ok::<_, BoxError>(())).await??;
            match number {
                _ if number.abs_diff(100) <= AROUND => early.push(micros_since(start)),
                _ if number.abs_diff(10_000) <= AROUND => late.push(micros_since(start)),
                _ => {}
            }
        }
        held = held_by(turn).await;
    }
    let (early, late) = (median(early), median(late));
    println!("a call {how}: the 100th {early:.1} µs, the 10,000th {late:.1} µs");
    println!("  its session then holds {held} bytes, the store aside");
    Ok(())
}

async fn open_gates(count: usize) -> Result<(), BoxError> {
    let rig = Rig::define().build()?;
    let turn = rig.session("/ws").open().await?.turn("work").await?;
    let mut gates: Vec<GateId> = Vec::with_capacity(count);
    let before = HEAP.allocated();
    for number in 0..count {
        match turn.submit(read(number)).await? {
            Submitted::Pending(gate) => gates.push(gate.id()),
            Submitted::Permitted(_) => return Err("a call was not gated".into()),
        }
    }
    let in_all = (HEAP.allocated() - before) / count;
    let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();

    let mut answers = Vec::new();
    for gate in gates.iter().step_by(count / 100) {
        let start = Instant::now();
        turn.session().respond(*gate, Choice::ApproveOnce).await?;
        answers.push(micros_since(start));
    }
    let in_session = held_by(turn).await / (count - answers.len());
    println!("{count} open gates: {tasks} task, an answer takes {:.1} µs", median(answers));
    println!("  each holds {in_session} bytes, or {in_all} with its rows and records");
    Ok(())
}

fn read(number: usize) -> ToolCall {
    let request = RequestDraft::new("read").require(Requirement::path(Requirement::FS_READ, PATH));
    ToolCall::new(request, json!({ "path": PATH })).key(format!("call-{number}"))
}

/// The bytes that are freed with the turn's session. Its rig, and so its store, stay.
async fn held_by(turn: Turn) -> usize {
    let before = HEAP.allocated();
    drop(turn);
    tokio::task::yield_now().await;
    before.saturating_sub(HEAP.allocated())
}

fn micros_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e6
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

struct Agreeable;

impl PermissionClassifier for Agreeable {
    fn descriptor(&self) -> ClassifierDescriptor {
        ClassifierDescriptor::new("agreeable", "agreeable")
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        _: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        let (allow, low) = (ReviewRecommendation::Allow, ReviewRisk::Low);
        let unknown = ReviewAuthorization::Unknown;
        let assessment = PermissionAssessment::new(subject.basis(), allow, low, unknown, [], "");
        Box::pin(async { Ok(assessment?) })
    }
}
