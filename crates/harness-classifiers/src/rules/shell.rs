//! Allow, ask and deny rules for commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use harness_gate::{Digest, RuleEffect, RuleMatch, RuleQuery, RuleSet};

use super::list::List;
use super::reach;
use crate::error::SettingError;
use crate::settings::Settings;
use crate::shell::{self, Allowed, Part, Token};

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
///   They never cover a command with a value that is known only when it runs, and cover one that may write
///   a [configuration file](crate::writes_configuration) only if they name that. To let a classifier
///   cover the rest of a line, see [`ShellClassifier::with_rules`](crate::ShellClassifier::with_rules).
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
    lists: Arc<BTreeMap<RuleEffect, List>>,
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
        let mut lists = BTreeMap::new();
        for (effect, text) in rules {
            lists.entry(effect).or_insert_with(|| List::new(effect)).add(text.as_ref().trim())?;
        }
        Ok(Self { settings: settings.clone(), lists: Arc::new(lists) })
    }

    pub(crate) fn allows_any(&self) -> bool {
        self.allowing().is_some()
    }

    /// Changes with the allow rules.
    pub(crate) fn revision(&self) -> Digest {
        Digest::of_fields(self.allowing().map(List::texts))
    }

    fn allowing(&self) -> Option<&List> {
        self.lists.get(&RuleEffect::Allow)
    }

    /// The names of the rules that together cover the command.
    fn allowance(&self, query: &RuleQuery<'_>) -> Option<Arc<str>> {
        let (command, folder) = (query.request().command(), query.request().working_directory());
        let (mut effects, trace) = shell::trace(&self.settings, command, folder);
        // After a `cd`, a relative target is no longer the file that the rule names.
        if trace.is_open_ended || (trace.changes_folder && !trace.redirects.is_empty()) {
            return None;
        }
        let written = self.allowing();
        let saved = |part: &Part| part.wider.clone().filter(|rule| query.is_saved(rule));
        let (mut names, mut uses_saved) = (Vec::new(), false);
        for part in &trace.parts {
            match written.and_then(|list| list.covering_command(&part.words)) {
                Some(name) => names.push(name),
                None if part.is_filter => {}
                None => {
                    names.push(format!("saved {}", saved(part)?));
                    uses_saved = true;
                }
            }
        }
        for (writes, file) in &trace.redirects {
            names.push(written?.covering_redirect(*writes, file)?);
        }
        names.first()?;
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
        Some(names.join(", ").into())
    }
}

impl Allowed for ShellRules {
    fn covers_command(&self, words: &[Token]) -> bool {
        self.allowing().is_some_and(|list| list.covering_command(words).is_some())
    }

    fn covers_redirect(&self, is_write: bool, file: &Token) -> bool {
        self.allowing().is_some_and(|list| list.covering_redirect(is_write, file).is_some())
    }
}

/// No rules but those that people save.
impl From<&Settings> for ShellRules {
    fn from(settings: &Settings) -> Self {
        Self { settings: settings.clone(), lists: Arc::default() }
    }
}

impl RuleSet for ShellRules {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let (command, folder) = (query.request().command(), query.request().working_directory());
        match effect {
            _ if !shell::is_command(query.requirement()) => RuleMatch::No,
            RuleEffect::Allow => self.allowance(query).map_or(RuleMatch::No, RuleMatch::Yes),
            _ => self.lists.get(&effect).map_or(RuleMatch::No, |list| {
                list.objection(&shell::trace(&self.settings, command, folder).1)
            }),
        }
    }
}
