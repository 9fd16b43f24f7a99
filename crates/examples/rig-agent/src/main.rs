//! A `rig-agent` agent whose tool calls need permission. A script stands in for the model.

mod hook;
#[cfg(test)]
mod tests;
mod tool;

use std::io;

use anyhow::{Context, Result};
use harness_classifiers::{FileClassifier, Level, Settings, workspace_evidence};
use harness_gate::{
    Access, Escaped, GlobRules, PermissionClassifierSet, PermissionReviewPolicy, Requirement,
    RuleEffect,
};
use harness_rig::{AuditQuery, Choice, Gate, GateEvent, Rig, Session};
use rig_agent::AgentBuilder;
use rig_agent::test_utils::{MockCompletionModel, MockTurn};
use serde_json::json;

use crate::hook::PermissionHook;
use crate::tool::{WriteFile, describe};

#[tokio::main]
async fn main() -> Result<()> {
    let workspace = tempfile::tempdir()?;
    let session = define_rig()?.session(workspace.path()).open().await?;
    tokio::spawn(answer_gates(session.clone(), ask_at_terminal));

    run_agent(&session, script(), "Set up the project.").await?;

    for record in session.scope().audit(&AuditQuery::new()).await? {
        if let (Some(call), Some((decision, decider))) = (record.call(), record.event().decision())
        {
            println!("{decision} by {decider}: {}", Escaped::line(call.summary()));
        }
    }
    Ok(session.close().await?)
}

/// Lock files are refused, review approves ordinary edits, and a person decides the rest.
fn define_rig() -> Result<Rig> {
    let rules = GlobRules::new([(RuleEffect::Deny, Requirement::FS_WRITE, "*.lock")])?;
    let settings = Settings::new(Level::Edit);
    Ok(Rig::define()
        .access(Access::draft("access/v1").rules(rules).build()?)
        .permission_classifiers(PermissionClassifierSet::of(FileClassifier::new(&settings))?)
        .permission_review_policy(PermissionReviewPolicy::standard("review/v1")?)
        .permission_review_security_ceiling("workspace-write")
        .permission_review_evidence(workspace_evidence(&settings))
        .build()?)
}

async fn run_agent(session: &Session, model: MockCompletionModel, message: &str) -> Result<String> {
    let root = session.workspace_root().context("the session has no workspace")?.to_owned();
    let agent = AgentBuilder::new(model).tool(WriteFile { root: root.clone() }).build();

    let turn = session.turn(message).await?;
    let hook = PermissionHook::new(turn, move |name: &str, args: &str| describe(&root, name, args));
    Ok(agent.prompt(message).max_turns(10).add_hook(hook).await?.output())
}

fn script() -> MockCompletionModel {
    MockCompletionModel::from_turns([
        write("notes.md", "Remember the tests."),
        write("Cargo.lock", "version = 4"),
        write(".gitattributes", "* text=auto"),
        write(".env", "DEBUG=1"),
        MockTurn::text("Done."),
    ])
}

fn write(path: &str, text: &str) -> MockTurn {
    MockTurn::tool_call(path, "write_file", json!({ "path": path, "text": text }))
}

/// The person's side. A gate that gets no answer times out, and its call is refused.
async fn answer_gates(session: Session, ask: fn(&Gate) -> Choice) -> Result<()> {
    let mut gates = session.gates();
    while let Some(event) = gates.next().await {
        if let GateEvent::Opened(gate) = event {
            let id = gate.id();
            let choice = tokio::task::spawn_blocking(move || ask(&gate)).await?;
            if let Err(error) = session.respond(id, choice).await {
                eprintln!("{error}");
            }
        }
    }
    Ok(())
}

fn ask_at_terminal(gate: &Gate) -> Choice {
    eprint!("{gate}\nApprove once? [y/N] ");
    let line = io::stdin().lines().next();
    eprintln!();
    match line {
        Some(Ok(line)) if line.trim() == "y" => Choice::ApproveOnce,
        _ => Choice::Deny,
    }
}
