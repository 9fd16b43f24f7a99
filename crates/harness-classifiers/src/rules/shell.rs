//! Allow, ask and deny rules for commands.

use std::sync::Arc;

use harness_gate::{RuleEffect, RuleMatch, RuleQuery, RuleSet};

use super::hit::Hit;
use super::pattern::Pattern;
use super::reach;
use crate::error::SettingError;
use crate::settings::Settings;
use crate::shell::{self, Part, Trace};

/// Rules for `command.execute` that read a command as bash does.
///
/// A pattern is one command, such as `git push *`, or one redirect, such as `> logs/*`. A last `*`
/// stands for any further arguments, and a `*` inside a word for any text in that word.
///
/// - A deny or ask rule hits any command of a chain, behind assignments, wrappers and substitutions
///   too, with more arguments, and with its flags in any order and spelling: `git push --force`
///   hits `git push -uf` and `git push origin +main`. It may be written as Claude Code's are, or
///   pasted from a document. Where the text does not settle whether it hits, a person is asked.
/// - Allow rules must cover every command and redirect, except filters that read only their input.
///   They never cover a command with an expansion in it, and cover one that may write a
///   [configuration file](crate::writes_configuration) only if they name that.
///
/// It also recognises the wider rules that [`shell_request`](crate::shell_request) offers to save,
/// so add it even with no rules of your own.
///
/// ```
/// use harness_classifiers::{Settings, ShellRules};
/// use harness_gate::{Access, RuleEffect::{Allow, Deny}};
///
/// let rules = [(Allow, "cargo test *"), (Deny, "git push --force")];
/// let access = Access::draft("v1").rules(ShellRules::new(&Settings::default(), rules)?).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ShellRules {
    settings: Settings,
    rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
struct Rule {
    effect: RuleEffect,
    name: Arc<str>,
    pattern: Pattern,
}

impl ShellRules {
    /// Rules, each an effect and a pattern. The settings say which programs are wrappers.
    ///
    /// # Errors
    /// If a pattern is not one simple command or one redirect, or has an assignment, an expansion
    /// or a wildcard other than `*`.
    pub fn new(
        settings: &Settings,
        rules: impl IntoIterator<Item = (RuleEffect, impl AsRef<str>)>,
    ) -> Result<Self, SettingError> {
        let mut all = Self::from(settings);
        for (effect, text) in rules {
            let text = text.as_ref().trim();
            let patterns = match effect {
                RuleEffect::Allow => vec![Pattern::parse(text)?],
                _ => Pattern::readings(text)?,
            };
            let name = Arc::<str>::from(format!("{effect} {text}"));
            all.rules.extend(patterns.into_iter().map(|pattern| Rule {
                effect,
                name: name.clone(),
                pattern,
            }));
        }
        Ok(all)
    }

    fn with(&self, effect: RuleEffect) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.effect == effect)
    }

    fn objection(&self, effect: RuleEffect, trace: &Trace) -> RuleMatch {
        let mut doubt = None;
        for Rule { name, pattern, .. } in self.with(effect) {
            let commands = trace.invocations.iter().map(|each| pattern.hits_command(each));
            let files =
                trace.redirects.iter().map(|(writes, to)| pattern.hits_redirect(*writes, to));
            let unseen = if trace.hides_commands { Hit::Maybe } else { Hit::No };
            match commands.chain(files).fold(unseen, Hit::max) {
                Hit::Yes => return RuleMatch::Yes(name.clone()),
                Hit::Maybe => doubt = doubt.or(Some(name)),
                Hit::No => {}
            }
        }
        doubt.cloned().map_or(RuleMatch::No, RuleMatch::CannotTell)
    }

    /// The names of the rules that together cover the command.
    fn allowance(&self, query: &RuleQuery<'_>) -> Option<Arc<str>> {
        let (command, folder) = (query.request().command(), query.request().working_directory());
        let (mut effects, trace) = shell::trace(&self.settings, command, folder);
        // After a `cd`, a relative target is no longer the file that the rule names.
        if trace.is_open_ended || (trace.changes_folder && !trace.redirects.is_empty()) {
            return None;
        }
        let written = |covers: &dyn Fn(&Pattern) -> bool| {
            let rule = self.with(RuleEffect::Allow).find(|rule| covers(&rule.pattern))?;
            Some(rule.name.to_string())
        };
        let saved = |part: &Part| part.wider.clone().filter(|rule| query.is_saved(rule));
        let (mut names, mut uses_saved) = (Vec::new(), false);
        for part in &trace.parts {
            match written(&|pattern| pattern.covers_command(&part.words)) {
                Some(name) => names.push(name),
                None if part.is_filter => {}
                None => {
                    names.push(format!("saved {}", saved(part)?));
                    uses_saved = true;
                }
            }
        }
        for (writes, file) in &trace.redirects {
            names.push(written(&|pattern| pattern.covers_redirect(*writes, file))?);
        }
        let words: Vec<_> =
            names.iter().flat_map(|name| name.split([' ', '=', '>', '"', '\''])).collect();
        if reach::configures(&self.settings, &effects.uses, folder, &words) {
            return None;
        }
        effects.findings.clear();
        if uses_saved && !effects.screen(&self.settings, folder).on_disk().is_allowed() {
            return None;
        }
        names.sort_unstable();
        names.dedup();
        (!names.is_empty()).then(|| names.join(", ").into())
    }
}

/// No rules but those that people save.
impl From<&Settings> for ShellRules {
    fn from(settings: &Settings) -> Self {
        Self { settings: settings.clone(), rules: Vec::new() }
    }
}

impl RuleSet for ShellRules {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let (command, folder) = (query.request().command(), query.request().working_directory());
        match effect {
            _ if !shell::is_command(query.requirement()) => RuleMatch::No,
            RuleEffect::Allow => self.allowance(query).map_or(RuleMatch::No, RuleMatch::Yes),
            _ if self.with(effect).next().is_none() => RuleMatch::No,
            _ => self.objection(effect, &shell::trace(&self.settings, command, folder).1),
        }
    }
}
