//! Finds where in the configuration a rule was written, from the name that decisions give it.

use harness_classifiers::{ProtectedFiles, ProtectedRules};
use harness_gate::{Access, AccessLevel, Request, Requirement};

use crate::config::Config;
use crate::policy::Policy;
use crate::policy::calls::name_of;
use crate::rules::objection::Objection;

/// The file and line of each rule that `names` stands for. Several that allow one line are named together.
pub(crate) fn of_rule(config: &Config, names: &str) -> Vec<String> {
    let rules = &config.file.rules;
    let lists = [
        (&rules.commands, String::new()),
        (&rules.read, "read ".to_owned()),
        (&rules.write, "write ".to_owned()),
        (&rules.tools, format!("{} ", Requirement::TOOL_INVOKE)),
    ];
    let is_named = |name: &str| {
        let is_whole = |(at, _): (usize, &str)| {
            let (before, after) = (names.split_at(at).0, names.split_at(at + name.len()).1);
            (before.is_empty() || before.ends_with(", "))
                && (after.is_empty() || after.starts_with(", "))
        };
        names.match_indices(name).any(is_whole)
    };
    let mut places = Vec::new();
    for (patterns, kind) in lists {
        let named = patterns.each().filter(|(effect, text)| {
            [text.get_ref(), text.get_ref().trim()]
                .iter()
                .any(|text| is_named(&format!("{effect} {kind}{text}")))
        });
        places.extend(named.map(|(_, text)| config.place_of(text)));
    }
    let calls = rules.calls.iter().filter(|rule| name_of(rule.get_ref()) == names);
    let budgets = config.file.budgets.iter().filter(|it| {
        names.strip_prefix("over the budget ").unwrap_or(names) == it.get_ref().name.get_ref()
    });
    places.extend(calls.map(|it| config.place_of(it)).chain(budgets.map(|it| config.place_of(it))));
    places
}

/// Those of `protected.files` that the request reaches.
pub(crate) fn of_protection(policy: &Policy, request: &Request) -> Vec<String> {
    let objects = |files| {
        let rules = ProtectedRules::new(&policy.settings.clone().protected_files(files));
        let access =
            Access::draft("protected").default_level(AccessLevel::Allow).rules(rules).build();
        access.is_ok_and(|access| Objection::of(access.authorize(request)).is_some())
    };
    let patterns =
        policy.config.file.protected.files.iter().filter(|_| !objects(ProtectedFiles::none()));
    let reached =
        patterns.filter(|it| ProtectedFiles::none().with(it.get_ref()).is_ok_and(objects));
    reached.map(|pattern| policy.config.place_of(pattern)).collect()
}
