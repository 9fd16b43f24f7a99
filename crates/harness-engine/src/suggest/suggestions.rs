//! What is suggested, as TOML.

use std::fmt;

use super::change::Change;

/// The rules and extras that would have saved the most prompts.
///
/// It displays as TOML for the configuration file, with each one's count and what else it would allow.
#[derive(Debug)]
pub struct Suggestions {
    pub(super) calls: usize,
    pub(super) prompts: usize,
    pub(super) chosen: Vec<Suggestion>,
}

#[derive(Debug)]
pub(super) struct Suggestion {
    pub(super) change: Change,
    pub(super) also: String,
    /// Beyond those that the ones before it save.
    pub(super) count: usize,
}

impl fmt::Display for Suggestions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { calls, prompts, chosen } = self;
        write!(f, "# Calls: {calls}. Prompts with today's configuration: {prompts}.")?;
        match chosen.iter().map(|it| it.count).sum::<usize>() {
            0 => {
                return write!(
                    f,
                    "\n# No extra, and no rule that is safe to suggest, would have saved one."
                );
            }
            saved => write!(f, " These would have saved {saved}.")?,
        }
        write!(
            f,
            "\n# Add what you trust to your configuration, with `extras` above its first table."
        )?;
        let mut table = "\n\n[rules]";
        for key in ["extras", "commands.allow", "tools.allow"] {
            let mut entries = chosen.iter().filter(|it| it.entry().0 == key).peekable();
            if entries.peek().is_none() {
                continue;
            }
            let heading = if key == "extras" { "\n" } else { std::mem::take(&mut table) };
            write!(f, "{heading}\n{key} = [")?;
            for suggestion @ Suggestion { also, count, .. } in entries {
                let (prompts, value) =
                    (if *count == 1 { "prompt" } else { "prompts" }, suggestion.entry().1);
                write!(f, "\n    # Saves {count} {prompts}. Allows {also}\n    {value:?},")?;
            }
            write!(f, "\n]")?;
        }
        Ok(())
    }
}

impl Suggestion {
    /// Its key, and its value, which is plain ASCII.
    fn entry(&self) -> (&'static str, String) {
        match &self.change {
            Change::Extra(extra) => ("extras", extra.to_string()),
            Change::Command(rule) => ("commands.allow", rule.clone()),
            Change::Tool(name) => ("tools.allow", name.clone()),
        }
    }
}
