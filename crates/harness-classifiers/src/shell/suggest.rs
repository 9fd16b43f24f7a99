//! The allow rules that it would be reasonable to write for a command.

use super::trace::Part;
use super::walk::trace;
use crate::finding::Concern;
use crate::lists::is_listed;
use crate::settings::Settings;

/// Of the programs that need a person, these say by a subcommand what they will do, and how many words that has.
const WITH_SUBCOMMANDS: [(&str, usize); 2] = [
    (
        "brew cargo fly flyctl git go helm heroku kubectl npm pnpm pulumi terraform tofu vercel yarn",
        1,
    ),
    ("aws az gcloud gh glab", 2),
];
/// These run what they are given, or have a flag that does, as `git push --exec` is.
const RUNS_ANYTHING: &str = "add alias api bisect ci clone config dlx do eval exec extension fetch \
    filter-branch get i install invoke ls-remote pull push rebase repl run serve sh shell ssh start \
    submodule update upgrade with x";
const LOSES_WORK: &str =
    "branch checkout clean delete destroy drop purge remove reset rm stash switch worktree";
/// By a flag, a script or a command of their own.
const RUNS_PROGRAMS: &str = "asdf awk bun bundle command conda direnv fd find gawk hatch just make mise nice nix nix-shell \
    pdm pip pipenv pixi poetry rg sed tar time timeout uv";
/// Whatever the program, what follows these is a command.
const STARTS_A_COMMAND: &str = "dlx eval exec run sh shell x";
const TAKES_NO_PATH: &str = "date echo false printf pwd sleep true uname which whoami";
const GIVES_CODE: &str = "- -- -c -e --command --eval --exec --run";

/// An allow rule for each part of a command that needs one, with what else that rule would allow.
///
/// It gives none for an interpreter, a wrapper or a command that deletes, and none for a program alone
/// unless that is a build tool. It only reads the text: try a rule before you offer it.
///
/// ```
/// use harness_classifiers::{Settings, suggested_rules};
///
/// let rules = suggested_rules(&Settings::default(), "tickets show 41 | python3 -c 'pass'", "/ws");
/// assert_eq!(rules.iter().map(|(rule, _)| rule).collect::<Vec<_>>(), ["tickets show *"]);
/// ```
pub fn suggested_rules(
    settings: &Settings,
    command: &str,
    working_directory: &str,
) -> Vec<(String, String)> {
    let suggest = |part: &Part| {
        let start = start(settings, part)?;
        let harm = match part.concern? {
            Concern::Needs(_) => "runs the project's code, which the agent can edit",
            Concern::GitState => "changes git's state, and can run or skip hooks",
            Concern::Network | Concern::Publishes => "uses the network with your credentials",
            _ => "does whatever that program can",
        };
        let also = format!(
            "`{start}` with any flags and arguments, paths outside the workspace too. It {harm}."
        );
        Some((format!("{start} *"), also))
    };
    trace(settings, command, working_directory).1.parts.iter().filter_map(suggest).collect()
}

/// What an allow rule for commands lets through that its author may not have seen, if anything.
///
/// ```
/// use harness_classifiers::{Settings, hidden_reach};
///
/// let reach = |rule| hidden_reach(&Settings::default(), rule);
/// assert!(reach("python3 *").is_some() && reach("git *").is_some());
/// assert!(reach("cargo test *").is_none() && reach("git push origin main").is_none());
/// ```
pub fn hidden_reach(settings: &Settings, rule: &str) -> Option<String> {
    let (start, rest) = rule.split_once('*')?;
    let words: Vec<_> = start.split_whitespace().collect();
    let Some((program, arguments)) = words.split_first() else {
        return Some("`*` stands for any program".into());
    };
    let is_word = start.ends_with(char::is_whitespace);
    let concerns = trace(settings, start, "/workspace").1.parts;
    let concern = concerns.iter().find_map(|part| part.concern);
    let has_subcommands = WITH_SUBCOMMANDS.iter().any(|(programs, _)| is_listed(programs, program));
    let has_script = arguments.iter().any(|it| it.contains(['/', '.']) && !it.starts_with('-'));
    let is_subcommand = |word: &&str| settings.programs.knows(&format!("{program} {word}"));
    let is_bare = arguments.first().is_none_or(|it| it.starts_with('-'))
        && !arguments.iter().any(is_subcommand);
    let starters = if has_subcommands { RUNS_ANYTHING } else { STARTS_A_COMMAND };
    let awaits_code = arguments.last().is_some_and(|last| is_listed(GIVES_CODE, last));
    let starts_another = last_operand(arguments).is_some_and(|last| is_listed(starters, last))
        || (awaits_code && is_listed(RUNS_PROGRAMS, program));
    let why = match (concern, arguments) {
        (_, []) if !is_word => "is also the start of other programs' names",
        _ if !rest.trim().is_empty() => "can be followed by any flag where the `*` is",
        (Some(Concern::RunsCode | Concern::Dynamic), _) if !has_script => {
            "runs whatever it is given"
        }
        (Some(Concern::System | Concern::Environment), []) => {
            "can run other commands, or change the system"
        }
        _ if is_bare && (has_subcommands || is_listed(RUNS_PROGRAMS, program)) => {
            "can be made to run any other program"
        }
        _ if starts_another => "can run code that it is given, or that it fetches",
        (Some(Concern::Deletes), _) => "can delete any of your files, outside the project too",
        (Some(Concern::Network), _) if !has_subcommands => "can send any of your files anywhere",
        (_, []) if settings.programs.knows(program) && !is_listed(TAKES_NO_PATH, program) => {
            "reaches files outside the project too"
        }
        _ => return None,
    };
    Some(format!("`{}` {why}", start.trim()))
}

/// Passes over flags, and what could be their values.
fn last_operand<'a>(words: &[&'a str]) -> Option<&'a str> {
    match words {
        [rest @ .., last] if last.starts_with('-') || *last == "." => last_operand(rest),
        [rest @ .., flag, _] if flag.starts_with('-') && *flag != "--" && !rest.is_empty() => {
            last_operand(rest)
        }
        _ => words.last().copied(),
    }
}

/// The program and its subcommands.
fn start(settings: &Settings, part: &Part) -> Option<String> {
    let words: Vec<_> = part.words.iter().map(|word| word.text.as_str()).collect();
    let (&program, arguments) = words.split_first()?;
    let wider = part.wider.as_deref().and_then(|rule| rule.strip_suffix(" <args>"));
    let depth = match part.concern? {
        Concern::Needs(_) => return wider.map(str::to_owned),
        Concern::GitState
            if program == "git" && matches!(arguments.first(), Some(&"add" | &"commit")) =>
        {
            return Some(words.get(..2)?.join(" "));
        }
        Concern::GitState | Concern::Network | Concern::Publishes => {
            WITH_SUBCOMMANDS.iter().find(|(programs, _)| is_listed(programs, program))?.1
        }
        Concern::UnknownProgram => {
            let carries =
                |word: &&str| settings.programs.knows(word) || is_listed(GIVES_CODE, word);
            (!arguments.iter().any(carries)).then_some(1)?
        }
        _ => return None,
    };
    let is_subcommand = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || b"-:".contains(&byte))
    };
    // In `gh run view`, `run` is a noun. `kubectl get` only lists.
    let is_risky = |(at, word): (usize, &&str)| {
        let is_plain = (at + 1 < depth && *word == "run") || (*word == "get" && program != "go");
        !is_plain && (is_listed(RUNS_ANYTHING, word) || is_listed(LOSES_WORK, word))
    };
    let subcommands = arguments.get(..depth).filter(|it| it.iter().all(is_subcommand))?;
    (!subcommands.iter().enumerate().any(is_risky))
        .then(|| [&[program], subcommands].concat().join(" "))
}
