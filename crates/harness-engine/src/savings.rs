//! How many prompts each level would have saved, against an agent that has no rules of its own.

use std::fmt;

use harness_classifiers::Level;
use harness_gate::Escaped;
use harness_rig::Decision;

use crate::action::Effect;
use crate::call::Call;
use crate::config::Config;
use crate::dry_run::DryRun;
use crate::error::Result;
use crate::policy::Policy;
use crate::request;

const LEVELS: [Level; 3] = [Level::Read, Level::Edit, Level::Build];
const MAX_LISTED: usize = 20;
/// Claude Code's and Codex's tools for planning, talking and delegating. Neither asks about them.
const BOOKKEEPING: &str = "Agent AskUserQuestion BashOutput EnterPlanMode ExitPlanMode KillShell Task TaskCreate \
    TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch close_agent request_user_input \
    send_input spawn_agent update_plan view_image wait_agent write_stdin";

/// Adds up what the calls of [replays](crate::Replay) would have cost. `Display` is the report, escaped.
///
/// Claude Code and Codex run a plain read without asking, so approving one saves nothing, and is counted apart.
pub struct Savings {
    /// For each level that the configuration permits: without the sandbox, and with it.
    trials: Vec<(Level, [Trial; 2])>,
    level: Level,
    has_sandbox: bool,
    can_confine: bool,
    reads: usize,
    bookkeeping: usize,
    others: usize,
    /// Masked, and each once.
    protected: Vec<String>,
}

struct Trial {
    dry_run: DryRun,
    saved: usize,
}

impl Savings {
    /// Tries this configuration at each level, with and without the sandbox. No model is asked.
    ///
    /// # Errors
    /// As [`Engine::dry_run`](crate::Engine::dry_run).
    pub async fn new(config: &Config) -> Result<Self> {
        let mut trials = Vec::new();
        for level in
            LEVELS.into_iter().filter(|it| config.file.max_level.is_none_or(|most| *it <= most))
        {
            let trial = async |has_sandbox| -> Result<Trial> {
                let mut config = config.again()?.without_model().with_level(level);
                config.sandbox = Some(has_sandbox);
                Ok(Trial { dry_run: DryRun::new(Policy::new(config)?.into()).await?, saved: 0 })
            };
            trials.push((level, [trial(false).await?, trial(true).await?]));
        }
        let (level, has_sandbox, can_confine) =
            (config.level(), config.has_sandbox(), config.can_confine().is_ok());
        let (reads, bookkeeping, others, protected) = Default::default();
        Ok(Self { trials, level, has_sandbox, can_confine, reads, bookkeeping, others, protected })
    }

    pub(crate) async fn add(&mut self, root: &str, call: &Call, was_refused: bool) -> Result<()> {
        let Some((_, [plainest, _])) = self.trials.first_mut() else { return Ok(()) };
        if BOOKKEEPING.split_whitespace().any(|tool| tool == call.tool) {
            self.bookkeeping += 1;
            return Ok(());
        }
        let verdict = plainest.dry_run.decide(root, call).await?;
        let is_read = match &call.action.effect {
            Effect::Run(command) => {
                let judged = verdict.workspace.policy.shell.judge(
                    command,
                    root,
                    &request::folder_of(call, root),
                );
                judged.needed_level() == Some(Level::Read) || judged.only_reads_protected_files()
            }
            Effect::Read(_) | Effect::List { .. } | Effect::Search { .. } => {
                verdict.decision() == Decision::Allowed || verdict.reaches_protected_file()
            }
            _ => false,
        };
        if is_read && call.action.reservation.is_none() {
            let shown = plainest.dry_run.mask(&format!("{}: {}", call.tool, call.describe()));
            if verdict.reaches_protected_file() && !was_refused && !self.protected.contains(&shown)
            {
                self.protected.push(shown);
            }
            self.reads += 1;
            return Ok(());
        }
        self.others += 1;
        for (_, both) in &mut self.trials {
            for trial in both.iter_mut().take(1 + usize::from(self.can_confine)) {
                trial.saved += usize::from(
                    trial.dry_run.decide(root, call).await?.decision() == Decision::Allowed,
                );
            }
        }
        Ok(())
    }

    /// How many calls it has had.
    pub fn calls(&self) -> usize {
        self.reads + self.bookkeeping + self.others
    }
}

impl fmt::Display for Savings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { reads, bookkeeping, others, protected, .. } = self;
        writeln!(
            f,
            "Calls: {}. Plain reads, which Claude Code and Codex run unasked anyway: {reads}.",
            self.calls()
        )?;
        if *bookkeeping > 0 {
            writeln!(f, "The agent's own bookkeeping, which it never asks about: {bookkeeping}.")?;
        }
        if !protected.is_empty() {
            writeln!(
                f,
                "\nReads that reach a protected file, which nobody stopped. We would have asked:"
            )?;
            protected
                .iter()
                .take(MAX_LISTED)
                .try_for_each(|call| writeln!(f, "  {}", Escaped::line(call)))?;
            protected
                .get(MAX_LISTED..)
                .filter(|it| !it.is_empty())
                .map_or(Ok(()), |it| writeln!(f, "  and {} more", it.len()))?;
        }
        write!(
            f,
            "\nPrompts saved, of the other {others} (* is your configuration):\n  level  no sandbox  sandbox"
        )?;
        for (level, trials) in &self.trials {
            let cell = |has_sandbox: bool, trial: &Trial| {
                let mark =
                    if (*level, has_sandbox) == (self.level, self.has_sandbox) { "*" } else { "" };
                if has_sandbox && !self.can_confine {
                    format!("-{mark}")
                } else {
                    format!("{}{mark}", trial.saved)
                }
            };
            write!(
                f,
                "\n  {:5}  {:10}  {}",
                level.as_str(),
                cell(false, &trials[0]),
                cell(true, &trials[1])
            )?;
        }
        f.write_str(if self.can_confine {
            ""
        } else {
            "\nThe sandbox does not work here: see `harness-rig doctor`."
        })
    }
}

impl fmt::Debug for Savings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Savings").field("calls", &self.calls()).finish_non_exhaustive()
    }
}
