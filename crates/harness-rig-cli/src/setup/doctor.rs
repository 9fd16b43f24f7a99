//! `doctor`: tries each part, and gives the remedy for one that does not work.

use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use clap::ValueEnum;
use harness_engine::{Config, Engine};
use harness_gate::Escaped;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::hook_file::HookFile;
use crate::error::{Context, Error, Result};
use crate::hook::{self, Agent};
use crate::options::Options;
use crate::output;

const HOOK_TIME: Duration = Duration::from_secs(20);

#[derive(Default)]
struct Report {
    has_fault: bool,
}

pub(crate) async fn run(options: &Options) -> Result<ExitCode> {
    let mut report = Report::default();
    let engine = options.load().and_then(|it| Ok(Engine::new(it.in_workspace(Path::new("."))?)?));
    match &engine {
        Ok(engine) => check_configuration(engine, &mut report).await?,
        Err(error) => {
            report.fault("configuration", error, "mend that. Until then every call is denied.")?
        }
    }
    let mut has_hook = false;
    for agent in Agent::value_variants().iter().copied() {
        let (part, install) = (
            format!("{} hook", agent.profile().1),
            format!("run `harness-rig install {}`", agent.profile().1),
        );
        match HookFile::read(agent) {
            Err(error) => report.fault(&part, &error, &format!("mend it, and {install}"))?,
            Ok(file) if file.our_hooks().is_empty() => {
                report.note(&part, &format!("not installed in {}", file.path.display()))?
            }
            Ok(file) => {
                has_hook = true;
                match check_hooks(agent, &file, options).await {
                    Ok(()) => {
                        report.fine(&part, &format!("answers, from {}", file.path.display()))?
                    }
                    Err(error) => report.fault(
                        &part,
                        &error,
                        &format!("{install}, unless a fault above is the cause"),
                    )?,
                }
                if let Some(command) = file.other_command(&hook::settings(agent, options)?) {
                    report.note(
                        &part,
                        &format!("its options can differ from those checked above: {command}"),
                    )?;
                }
                let unconfined =
                    engine.as_ref().ok().and_then(|it| hook::why_unconfined(agent, it.config()));
                unconfined.map_or(Ok(()), |why| {
                    report.note(&part, &format!("nothing is confined: {why}"))
                })?;
            }
        }
    }
    if !has_hook {
        output::line("No hook is installed. Run `harness-rig install claude`, or `codex`.")?;
    }
    Ok(if report.has_fault { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn check_configuration(engine: &Engine, report: &mut Report) -> Result<()> {
    let config: &Config = engine.config();
    let files: Vec<_> =
        config.files().filter(|it| it.exists()).map(Path::to_string_lossy).collect();
    let files = if files.is_empty() { "the defaults".to_owned() } else { files.join(", ") };
    report.fine("configuration", &format!("level {}, from {files}", config.level()))?;
    config.passed_over().iter().try_for_each(|note| report.note("configuration", note))?;

    let write =
        async { engine.session(".").label("doctor").headless().open().await?.close().await };
    match write.await {
        Ok(()) => report.fine("store", "can be written")?,
        Err(error) => report.fault("store", &error.into(), "if the disk is full, run `harness-rig prune`. If it is corrupt, move it away. Else mend its permissions, or name another under [store].")?,
    }
    const REMEDY: &str = "install bubblewrap, on Linux with user namespaces, or set `sandbox = false` if no team's file requires it";
    match (config.can_confine(), config.has_sandbox()) {
        (Ok(()), true) => report.fine("sandbox", "on, and a confined process starts"),
        (Ok(()), false) => {
            report.note("sandbox", "off, and would work: `sandbox = true` saves more prompts")
        }
        (Err(error), true) => report.fault("sandbox", &error.into(), REMEDY),
        (Err(error), false) => report.note("sandbox", &format!("off, and would not work: {error}")),
    }
}

async fn check_hooks(agent: Agent, file: &HookFile, options: &Options) -> Result<()> {
    if file.json.get("disableAllHooks") == Some(&Value::Bool(true)) {
        return Err(Error::new("the file sets `disableAllHooks`, which you have to remove"));
    }
    let ours = file.our_hooks();
    for event in hook::settings(agent, options)?.keys() {
        let takes_all =
            |group: &Value| ["", "*", ".*"].contains(&group["matcher"].as_str().unwrap_or(""));
        if !ours.iter().any(|(name, group, _)| name == event && takes_all(group)) {
            return Err(Error::new(format_args!("it is not called at {event} for every tool")));
        }
    }
    let mut commands: Vec<_> = ours.iter().map(|(.., hook)| hook).collect();
    commands.dedup();
    for hook in commands {
        let late = |_| Error::new(format_args!("it gave no answer in {} s", HOOK_TIME.as_secs()));
        tokio::time::timeout(HOOK_TIME, call(hook)).await.map_err(late)??;
    }
    Ok(())
}

/// Asks about a command that every configuration keeps from an agent, so a working hook has to speak.
async fn call(hook: &Value) -> Result<()> {
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "doctor", "cwd": std::env::current_dir().context("this folder")?,
        "tool_name": "Bash", "tool_input": { "command": "harness-rig gates list" },
    });
    let line = hook["command"].as_str().unwrap_or("");
    let mut command =
        tokio::process::Command::new(if hook["args"].is_array() { line } else { "sh" });
    match hook["args"].as_array() {
        Some(words) => command.args(words.iter().filter_map(Value::as_str)),
        None => command.args(["-c", line]),
    };
    let process = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn();
    let mut process = process.context("it cannot be started")?;
    if let Some(mut input) = process.stdin.take() {
        _ = input.write_all(event.to_string().as_bytes()).await;
    }
    let output = process.wait_with_output().await.context("it cannot be waited for")?;
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    match reply.pointer("/hookSpecificOutput/permissionDecisionReason").and_then(Value::as_str) {
        Some(reason) if reason.contains(hook::UNCHECKED) => Err(Error::new(reason)),
        Some(_) => Ok(()),
        None => Err(Error::new(format_args!(
            "it ended with {} and no answer: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        ))),
    }
}

impl Report {
    fn fine(&self, part: &str, text: &str) -> Result<()> {
        output::line(format_args!("ok     {part}: {}", Escaped::line(text)))
    }

    fn note(&self, part: &str, text: &str) -> Result<()> {
        output::line(format_args!("note   {part}: {}", Escaped::line(text)))
    }

    fn fault(&mut self, part: &str, error: &Error, remedy: &str) -> Result<()> {
        self.has_fault = true;
        output::line(format_args!(
            "{}  {part}: {error}\n       Remedy: {remedy}",
            output::styled(output::BOLD, "FAULT")
        ))
    }
}
