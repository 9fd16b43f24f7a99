//! Times all that a session does to approve a search of a large workspace, beside `rg --files`.
//!
//! It needs git and ripgrep. Each round starts with nothing remembered, as a hook process does.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use harness_classifiers::{Cascade, ProtectedRules, Settings, shell_request, workspace_evidence};
use harness_gate::{
    Access, AccessDecision, ContextDraft, ContextLimits, EntryKind, Evidence, EvidenceLimits,
    EvidenceScope, PermissionClassifier, PermissionReviewSubject, ReviewCoordinates,
    ReviewRecommendation, Uuid,
};

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FILES: usize = 100_000;
const ROUNDS: usize = 15;
const SEARCHES: [&str; 3] = ["rg TOKEN", "grep -rn --exclude=.env TOKEN .", "git grep TOKEN"];
const ID: Uuid = Uuid::from_u128(1);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    for files_in_a_folder in [10, 100] {
        let folder = tempfile::tempdir()?;
        let root = folder.path().to_str().ok_or("the temporary folder is not UTF-8")?;
        fill(folder.path(), files_in_a_folder)?;
        for search in SEARCHES {
            let (mut ours, mut listing) = (Vec::new(), Vec::new());
            for _ in 0..ROUNDS {
                let start = Instant::now();
                approve(search, root).await?;
                ours.push(start.elapsed());
                let start = Instant::now();
                run(folder.path(), "rg --files")?;
                listing.push(start.elapsed());
            }
            let (ours, listing) = (median(ours), median(listing));
            let ratio = ours.div_duration_f64(listing);
            println!(
                "{files_in_a_folder} a folder, {search}: {ours:.1?} against {listing:.1?}, {ratio:.2} times"
            );
        }
    }
    Ok(())
}

fn fill(root: &Path, files_in_a_folder: usize) -> Result {
    for file in 0..FILES {
        let number = file / files_in_a_folder;
        let folder = root.join(format!("src/part_{}/module_{number}", number / 30));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file_{file}.rs")), "")?;
    }
    fs::write(root.join(".env"), "")?;
    fs::write(root.join(".gitignore"), ".env\ntarget/\n*.log\n")?;
    run(root, "git init --quiet")?;
    run(root, "git add --all")
}

/// The rules, the review, and then both rules and observations twice more, which is the most that
/// a call gets between its review and its start.
async fn approve(search: &str, root: &str) -> Result {
    let settings = Settings::default();
    let access = Access::draft("1").rules(ProtectedRules::new(&settings)).build()?;
    let (cascade, bundle) = (Cascade::new(&settings), workspace_evidence(&settings));
    let draft = shell_request(&settings, "bash", search, root).execution_id(ID.to_string());
    let request = draft.expires_at_unix_milli(1).build()?;
    let is_left_to_review = || matches!(access.authorize(&request), AccessDecision::Gate(it) if it.ask_rule().is_none());
    let mut is_approved = is_left_to_review();

    let coordinates = ReviewCoordinates { session_id: ID, loop_id: ID, turn_id: ID, step_id: ID };
    let context = ContextDraft::new(coordinates, root, "read", "policy")
        .entry(EntryKind::UserMessage, "go on")
        .entry(EntryKind::AssistantToolRequest, search)
        .build(&ContextLimits::default())?;
    let subject = PermissionReviewSubject::new(ID, ID, "cascade", request.clone(), context)?;
    let scope = || EvidenceScope::of(subject.context());
    let evidence =
        Evidence::new(&bundle, &cascade.descriptor(), scope(), EvidenceLimits::default());
    let assessment = cascade.classify(&subject, &evidence).await?;
    is_approved &= assessment.recommendation() == ReviewRecommendation::Allow;

    let (observations, verifier) = (evidence.finish()?, bundle.observation_verifier());
    for _ in 0..2 {
        is_approved &= is_left_to_review();
        verifier.ok_or("no verifier")?.verify(&scope(), &observations).await?;
    }
    if is_approved { Ok(()) } else { Err(format!("`{search}` was not approved").into()) }
}

fn run(folder: &Path, command: &str) -> Result {
    let mut words = command.split(' ');
    let mut program = Command::new(words.next().unwrap_or_default());
    let status = program.args(words).current_dir(folder).stdout(Stdio::null()).status()?;
    if status.success() { Ok(()) } else { Err(format!("`{command}` failed").into()) }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times.get(times.len() / 2).copied().unwrap_or_default()
}
