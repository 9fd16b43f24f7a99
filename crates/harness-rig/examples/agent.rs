//! An agent's file tools behind a rig, in a temporary workspace. A script stands in for the model.
//!
//! Run it with `cargo run -p harness-rig --example agent`. With no terminal, the two calls that need
//! a person are refused.

use std::io::{self, IsTerminal, Write};
use std::{fs, os::unix::fs::symlink, path::Path};

use harness_classifiers::{FileClassifier, FileRequest, Level, Settings, workspace_evidence};
use harness_gate::{
    Access, AccessLevel, BoxError, FolderAccess, PermissionClassifierSet, PermissionReviewPolicy,
    Requirement,
};
use harness_hook::{Call, Operation, Set, Verdict, deny};
use harness_rig::{Approved, Choice, GateEvent, Refusal, Rig, Session, ToolCall};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let workspace = tempfile::tempdir()?;
    work(workspace.path(), io::stdin().is_terminal(), &mut io::stdout()).await
}

async fn work(workspace: &Path, has_person: bool, out: &mut impl Write) -> Result<(), BoxError> {
    let workspace = workspace.canonicalize()?;
    let root = workspace.to_str().ok_or("the workspace's path is not UTF-8")?;
    fs::create_dir(workspace.join("docs"))?;
    fs::write(workspace.join("docs/plan.md"), "Add a greeting.")?;
    fs::write(workspace.join("notes.md"), "")?;
    fs::write(workspace.join(".env"), "TOKEN=example")?;

    let draft = define(root)?.session(root);
    let session = if has_person { draft } else { draft.headless() }.open().await?;
    tokio::spawn(ask_at_terminal(session.clone()));
    let turn = session.turn("Carry out the plan.").await?;

    let read = |path: &str| {
        let request = FileRequest::new("read_file", root).read(path);
        ToolCall::new(request, json!({ "path": path }))
    };
    let write = |path: &str, text: &str| {
        let request = FileRequest::new("write_file", root).write(path);
        ToolCall::new(request, json!({ "path": path, "text": text })).preview(text)
    };

    report(out, "1. read docs/plan.md", turn.call(read("docs/plan.md"), run_tool).await)?;
    report(out, "2. write Cargo.lock", turn.call(write("Cargo.lock", ""), run_tool).await)?;
    report(out, "3. write hello.txt", turn.call(write("hello.txt", "Hello."), run_tool).await)?;

    // Between review and start, something turns the file into a link to a secret.
    let take_notes = write("notes.md", "Done.").key("notes");
    let permit = turn.authorize(take_notes.clone()).await?;
    fs::remove_file(workspace.join("notes.md"))?;
    symlink(".env", workspace.join("notes.md"))?;
    report(out, "4. write notes.md", permit.run(run_tool).await)?;
    report(out, "   the same call again", turn.call(take_notes, run_tool).await)?;

    report(out, "5. read .env", turn.call(read(".env"), run_tool).await)?;
    Ok(session.close().await?)
}

fn define(root: &str) -> Result<Rig, BoxError> {
    let docs = FolderAccess::new(AccessLevel::Gated);
    let docs = docs.folder(&format!("{root}/docs"), AccessLevel::Allow)?;
    let settings = Settings::new(Level::Edit);
    Ok(Rig::define()
        .hooks(Set::new().policy_revision("guards/v1").guard(Operation::ToolCall, no_lock_files))
        .access(Access::draft("access/v1").source(Requirement::FS_READ, docs).build()?)
        .permission_classifiers(PermissionClassifierSet::of(FileClassifier::new(&settings))?)
        .permission_review_policy(PermissionReviewPolicy::standard("review/v1")?)
        .permission_review_security_ceiling("workspace-write")
        .permission_review_evidence(workspace_evidence(&settings))
        .build()?)
}

fn no_lock_files(call: &Call) -> Verdict {
    let path = call.tool().and_then(|tool| tool.arguments().get("path")?.as_str());
    match path {
        Some(path) if path.ends_with(".lock") => deny("lock_file", "Leave lock files to cargo."),
        _ => Ok(()),
    }
}

/// The tools take their arguments from the approval, so what runs is what was decided.
async fn run_tool(call: Approved) -> io::Result<String> {
    let argument = |name| call.arguments().get(name).and_then(|it| it.as_str()).unwrap_or("");
    let path = Path::new(call.request().working_directory()).join(argument("path"));
    let did = match call.tool_name() {
        "read_file" => format!("read {} bytes", fs::read(path)?.len()),
        _ => fs::write(path, argument("text")).map(|()| "wrote it".to_owned())?,
    };
    Ok(format!("{did}, {}", call.approval()))
}

async fn ask_at_terminal(session: Session) -> Result<(), BoxError> {
    let mut gates = session.gates();
    while let Some(event) = gates.next().await {
        let GateEvent::Opened(gate) = event else { continue };
        eprint!("\n{gate}\nApprove once? [y/N] ");
        let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?;
        let is_yes = line.transpose()?.is_some_and(|line| line.trim() == "y");
        let choice = if is_yes { Choice::ApproveOnce } else { Choice::Deny };
        if let Err(error) = session.respond(gate.id(), choice).await {
            eprintln!("{error}");
        }
    }
    Ok(())
}

fn report(
    out: &mut impl Write,
    step: &str,
    result: Result<io::Result<String>, Refusal>,
) -> io::Result<()> {
    match result {
        Ok(output) => writeln!(out, "{step}: {}", output?),
        Err(refusal) => writeln!(out, "{step}: not run, {refusal}"),
    }
}

#[tokio::test]
async fn each_step_is_decided_as_described() -> Result<(), BoxError> {
    let (workspace, mut out) = (tempfile::tempdir()?, Vec::new());
    work(workspace.path(), false, &mut out).await?;

    let expected = [
        "1. read docs/plan.md: read 15 bytes, allowed by access",
        "2. write Cargo.lock: not run, denied (lock_file)",
        "3. write hello.txt: wrote it, approved by review",
        "4. write notes.md: not run, something changed after it was approved",
        "   the same call again: not run, approval required: something changed after review",
        "5. read .env: not run, approval required: a classifier asks for a person",
    ];
    let out = String::from_utf8(out)?;
    assert_eq!(out.lines().count(), expected.len(), "{out}");
    assert!(out.lines().zip(expected).all(|(line, start)| line.starts_with(start)), "{out}");
    assert_eq!(fs::read_to_string(workspace.path().join("hello.txt"))?, "Hello.");
    assert_eq!(fs::read_to_string(workspace.path().join(".env"))?, "TOKEN=example");
    assert!(!workspace.path().join("Cargo.lock").exists());
    Ok(())
}
